/* What has been observed of one thread, until it is settled: its timeline and its samples. */
#pragma once

#include "record/ledger/pool.h"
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
    uint64_t timer_sampled_at, called_at, fenced_at, tick;
    uint64_t held_back_until;   /* the time of the latest sample that came late */
    uint64_t sampled_until;     /* the run time up to which its latest sample is recent */
    int64_t running_until_mark; /* in long calls */
    struct rhythm rhythm;
    struct event_in_step in_step;
    struct axis starved_calls; /* along the waits for a CPU that are in the pool */
    uint64_t settled_starved, sleeps_after_call;
    struct pool pool;
    bool reports_calls, has_slept, was_doubted;
    bool is_unreadable; /* the last look at a sleep was denied */
};

void account_deinit(struct account *account);

/* Takes over the caller's reference to the stack. */
void account_sample(struct account *account, const struct event *event, struct stack *stack);
void account_fence(struct account *account, struct mark fence);
void account_call(struct account *account, const struct event *event);
void account_preempted_in(struct account *account, struct stack *stack);
void account_throttle(struct account *account, uint64_t time,
                      const struct event_throttle *throttle);
