/* One thread's timeline and samples, and their settling into stretches with stacks. */
#pragma once

#include "record/ledger/rhythm.h"
#include "record/ledger/timeline.h"

struct throttling {
    uint64_t from, to; /* it lies somewhere in here */
    uint64_t left;     /* how much is not yet matched with time spent waiting for a CPU */
};

struct account {
    struct timeline timeline;
    struct axis perf_samples, timer_samples; /* along the running time */
    GArray *throttlings;                     /* NULL until there is one */
    uint64_t settled_running, settled_sleep[SLEEP_CLASS_COUNT];
    uint64_t timer_sampled_at, called_at, tick;
    int64_t running_until_mark; /* in long calls */
    struct rhythm *rhythm;      /* NULL until it has had a timer sample and a long call */
    struct event_in_step in_step;
    struct axis starved_calls; /* along the waits for a CPU that have no wait of their own */
    uint64_t settled_starved, sleeps_after_call;
    bool reports_calls, has_slept;
    bool is_unreadable; /* the last look at a sleep was denied */
};

struct settling {
    bool perf_misses_kernel; /* perf events do not fire in kernel mode */
    bool has_timer;          /* whose sample may be waiting for a system call to end */
    const char *unsampled;   /* the reason to give for running time without a sample */
    uint64_t lost_from, lost_to;
    void (*emit)(void *context, const struct stretch *stretch);
    void *context;
};

void account_deinit(struct account *account);

/* Takes over the caller's reference to the stack. */
void account_sample(struct account *account, const struct event *event, struct stack *stack);
void account_call(struct account *account, const struct event *event);
void account_throttle(struct account *account, uint64_t time,
                      const struct event_throttle *throttle);

/* Emits, in order and without gaps, the slices that end by `until` and await no sample. */
void account_settle(struct account *account, uint64_t until, const struct settling *settling);

/* The wait that the thread is in, if all before it is settled. Its duration is 0. */
bool account_ongoing(struct account *account, struct stretch *stretch);
