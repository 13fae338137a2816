/* The calls that wait for time to pass or for a signal, and those that send one. */
#include "program/preload/waits.h"
#include "program/runtime/safe/sampler.h"
#include "program/runtime/waits/touches.h"

/* sleep() returns the seconds that were left. */
#define BY_REMAINDER(result) ((result) ? -EINTR : 0)

/* clang-format off */
WAITING_HOOK(int, nanosleep, (const struct timespec *time, struct timespec *left), (time, left),
             BY_ERRNO, CALL_SLEEP, SYS_clock_nanosleep, 0, 0, AFTER(time))
WAITING_HOOK(int, clock_nanosleep,
             (clockid_t clock, int flags, const struct timespec *time, struct timespec *left),
             (clock, flags, time, left), BY_RESULT, CALL_SLEEP, SYS_clock_nanosleep, 0, 0,
             clock != CLOCK_MONOTONIC && clock != CLOCK_REALTIME ? TIMEOUT_NONE
             : flags & TIMER_ABSTIME                             ? TIMEOUT_INSTANT
                                                                 : TIMEOUT_SPAN, .time = time)
WAITING_HOOK(int, usleep, (useconds_t time), (time), BY_ERRNO, CALL_SLEEP, SYS_clock_nanosleep, 0, 0,
             AFTER_MICROSECONDS(time * INT64_C(1)))
WAITING_HOOK(unsigned, sleep, (unsigned time), (time), BY_REMAINDER, CALL_SLEEP,
             SYS_clock_nanosleep, 0, 0, AFTER_MILLISECONDS(time * INT64_C(1000)))
WAITING_HOOK(int, thrd_sleep, (const struct timespec *time, struct timespec *left), (time, left),
             BY_REMAINDER, CALL_SLEEP, SYS_clock_nanosleep, 0, 0, AFTER(time))

WAITING_HOOK(int, pause, (void), (), BY_ERRNO, CALL_SIGNAL, SYS_pause, 0, 0)
WAITING_HOOK(int, sigsuspend, (const sigset_t *mask), (mask), BY_ERRNO, CALL_SIGNAL,
             SYS_rt_sigsuspend, 0, 0)
/* clang-format on */

/* A sample's signal waits behind a mask that was set past the hooks, and is not the program's. */
#define UNTIL_NOT_A_SAMPLE(call, info)                         \
    ({                                                         \
        int taken;                                             \
        while ((taken = (call)) > 0 && sampler_has_sent(info)) \
            continue;                                          \
        taken;                                                 \
    })

int hook_sigtimedwait(const sigset_t *set, siginfo_t *wanted, const struct timespec *time)
{
    BEGIN_WAIT(sigtimedwait, CALL_SIGNAL, SYS_rt_sigtimedwait, 0, 0, AFTER(time));
    siginfo_t unwanted, *info = wanted ?: &unwanted;
    int result = UNTIL_NOT_A_SAMPLE(original(set, info, time), info);
    waiting_end(&call, BY_ERRNO(result));
    return result;
}

int hook_sigwaitinfo(const sigset_t *set, siginfo_t *wanted)
{
    BEGIN_WAIT(sigwaitinfo, CALL_SIGNAL, SYS_rt_sigtimedwait, 0, 0);
    siginfo_t unwanted, *info = wanted ?: &unwanted;
    int result = UNTIL_NOT_A_SAMPLE(original(set, info), info);
    waiting_end(&call, BY_ERRNO(result));
    return result;
}

/* sigwait() does not say who sent a signal. It is kept where possible, for its name in stacks. */
int hook_sigwait(const sigset_t *set, int *number)
{
    BEGIN_WAIT(sigwait, CALL_SIGNAL, SYS_rt_sigtimedwait, 0, 0);
    int error = sampler_may_be_pending() ? EINTR : original(set, number);
    while (error == EINTR) {
        siginfo_t info;
        int result = UNTIL_NOT_A_SAMPLE(ORIGINAL(sigwaitinfo)(set, &info), &info);
        error = result < 0 ? errno : 0;
        if (!error)
            *number = result;
    }
    waiting_end(&call, BY_RESULT(error));
    return error;
}

int hook_kill(pid_t pid, int number)
{
    if (pid > 0 && number)
        touch_report(MEDIUM_SIGNAL, pid);
    return ORIGINAL(kill)(pid, number);
}
