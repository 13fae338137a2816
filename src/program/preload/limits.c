/* The calls that could run into a limit of which the runtime has taken a part. */
#include <errno.h>

#include "program/preload/hooks.h"
#include "program/runtime/safe/facts.h"
#include "program/runtime/safe/memory.h"
#include "program/runtime/safe/sampler.h"
#include "program/runtime/waits/touches.h"

/* Returns whether the call that has just found no room for a signal is worth another try. */
static bool give_back_timers(int error)
{
    if (error != EAGAIN || !sampler_signal() || !link_is_own())
        return false;
    report_sampler(OBSTACLE_NO_TIMER);
    sampler_stop();
    return true;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): lists of parameters */
#define QUEUEING_HOOK(name, parameters, arguments, error, before)                     \
    int hook_##name parameters                                                        \
    {                                                                                 \
        before;                                                                       \
        int result = ORIGINAL(name) arguments;                                        \
        return result && give_back_timers(error) ? ORIGINAL(name) arguments : result; \
    }
/* Timers have an older version, with other ids. All calls must get the same one. */
#define PASSING_HOOK(name, parameters, arguments) \
    int hook_##name parameters                    \
    {                                             \
        return ORIGINAL(name) arguments;          \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

/* clang-format off */
QUEUEING_HOOK(timer_create, (clockid_t clock, struct sigevent *event, timer_t *timer),
              (clock, event, timer), errno, )
QUEUEING_HOOK(sigqueue, (pid_t pid, int number, const union sigval value), (pid, number, value),
              errno, touch_report(MEDIUM_SIGNAL, pid))
QUEUEING_HOOK(pthread_sigqueue, (pthread_t thread, int number, const union sigval value),
              (thread, number, value), result, )
QUEUEING_HOOK(raise, (int number), (number), errno, )
PASSING_HOOK(timer_delete, (timer_t timer), (timer))
PASSING_HOOK(timer_getoverrun, (timer_t timer), (timer))
PASSING_HOOK(timer_gettime, (timer_t timer, struct itimerspec *time), (timer, time))
PASSING_HOOK(timer_settime,
             (timer_t timer, int flags, const struct itimerspec *time, struct itimerspec *old),
             (timer, flags, time, old))
/* clang-format on */

int hook_mlockall(int flags)
{
    memory_note_locking();
    return ORIGINAL(mlockall)(flags);
}
