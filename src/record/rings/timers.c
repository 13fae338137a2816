#include "record/rings/timers.h"

#include <glib.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "common/base/clock.h"

/* From this version on, CONFIG_POSIX_CPU_TIMERS_TASK_WORK is always set. */
#ifdef __x86_64__
#define FIRST_SAFE_VERSION 510
#else
#define FIRST_SAFE_VERSION 516
#endif

/* Of every gVisor, whatever release it claims. Too few of its signals interrupt for a trial. */
#define GVISOR_BUILD "#1 SMP Sun Jan 10 15:06:54 PST 2016"

#define SIGNALS_TO_TRY 12
#define PATIENCE (500 * MILLISECOND)

static volatile sig_atomic_t signals_seen;

static void count_signal(G_GNUC_UNUSED int number)
{
    signals_seen++;
}

/* Spends nearly all its CPU time in a call that any pending signal ends. */
static bool poll_until_interrupted(int idle_descriptor)
{
    struct pollfd list[512];
    for (size_t i = 0; i < G_N_ELEMENTS(list); i++)
        list[i] = (struct pollfd){idle_descriptor, POLLIN};
    signals_seen = 0;
    for (uint64_t end = clock_now() + PATIENCE; signals_seen < SIGNALS_TO_TRY;) {
        if (ppoll(list, G_N_ELEMENTS(list), &(struct timespec){.tv_nsec = 1000}, NULL) < 0 ||
            clock_now() > end)
            return true; /* or nothing speaks for it */
    }
    return false;
}

static bool try_timer(void)
{
    int ends[2];
    timer_t timer;
    struct sigevent event = {.sigev_signo = SIGURG, .sigev_notify = SIGEV_SIGNAL};
    if (pipe(ends) < 0 || timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer) < 0)
        return true;
    struct sigaction action;
    sigset_t urgent, mask;
    sigemptyset(&urgent);
    sigaddset(&urgent, SIGURG);
    sigaction(SIGURG, &(struct sigaction){.sa_handler = count_signal}, &action);
    sigprocmask(SIG_UNBLOCK, &urgent, &mask);
    timer_settime(timer, 0, &(struct itimerspec){{0, MILLISECOND}, {0, MILLISECOND}}, NULL);
    bool was_interrupted = poll_until_interrupted(ends[0]);
    timer_delete(timer);
    if (sigismember(&mask, SIGURG))
        sigprocmask(SIG_BLOCK, &urgent, NULL);
    sigaction(SIGURG, &action, NULL);
    close(ends[0]);
    close(ends[1]);
    return was_interrupted;
}

bool cpu_timers_interrupt_calls(void)
{
    struct utsname system;
    unsigned major = 0, minor = 0;
    uname(&system);
    if (g_str_equal(system.version, GVISOR_BUILD))
        return true;
    /* An emulation may claim any version, but seldom has schedstat. */
    bool is_recent_linux = sscanf(system.release, "%u.%u", &major, &minor) == 2 &&
                           major * 100 + minor >= FIRST_SAFE_VERSION &&
                           access("/proc/self/schedstat", F_OK) == 0;
    return !is_recent_linux && try_timer();
}
