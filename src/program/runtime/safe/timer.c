#include "program/runtime/safe/timer.h"

#include <signal.h>

#include "program/runtime/safe/facts.h"

/* At once, so that a short life has its fair chance of being sampled at the next tick. */
#define FIRST_EXPIRY_NANOSECONDS 1000
#define SHARE_OF_LIMIT 4

static int64_t allowance;

void timers_learn_limit(uint64_t queued_signals, uint64_t limit)
{
    allowance =
        queued_signals < limit / 2 ? (int64_t)smaller(limit / SHARE_OF_LIMIT, INT32_MAX) : 0;
}

void timers_count(int change)
{
    const struct link *link = link_current();
    if (link) {
        link->first_label->timers += change;
        membership.header->timers += change;
    }
}

static void replace_timer(struct thread *thread, int timer)
{
    int previous = atomic_exchange(&thread->timer, timer);
    if (previous)
        SYSTEM_CALL(timer_delete, previous - 1);
    timers_count((timer != 0) - (previous != 0));
}

bool timer_arm(struct thread *thread, int signal)
{
    int32_t tid = thread->tid;
    struct sigevent event = {
        .sigev_value.sival_ptr = thread,
        .sigev_signo = signal,
        .sigev_notify = SIGEV_THREAD_ID,
        ._sigev_un._tid = tid,
    };
    int timer = 0;
    if ((!thread->timer && membership.header->timers >= allowance) ||
        SYSTEM_CALL(timer_create, thread_cpu_clock(tid), &event, &timer) < 0)
        return false;
    uint64_t interval = membership.session.timer_interval;
    struct itimerspec schedule = {
        .it_interval = {interval / 1000000000, interval % 1000000000},
        .it_value.tv_nsec = FIRST_EXPIRY_NANOSECONDS,
    };
    replace_timer(thread, timer + 1);
    SYSTEM_CALL(timer_settime, timer, 0, &schedule, 0);
    return true;
}

void timer_disarm(struct thread *thread)
{
    replace_timer(thread, 0);
}
