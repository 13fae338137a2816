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
    struct slices slices;
    uint64_t settled[AXIS_COUNT]; /* the position on each */
    GArray *throttlings;          /* NULL until there is one */
    uint64_t timer_sampled_at, called_at, fenced_at, tick;
    uint64_t held_back_until;   /* the time of the latest sample that came late */
    int64_t running_until_mark; /* in long calls */
    uint64_t sleeps_after_call;
    struct rhythm rhythm;
    struct event_in_step in_step; /* by the poller's peeks */
    struct pool pool;
    bool has_slept, was_doubted;
    bool is_unreadable; /* the last look at a sleep was denied */
};

void account_deinit(struct account *account);

/* Takes over the caller's reference to the stack. */
void account_sample(struct account *account, const struct event *event, struct stack *stack);
void account_fence(struct account *account, struct mark fence);
void account_call(struct account *account, const struct event *event);
void account_throttle(struct account *account, uint64_t time,
                      const struct event_throttle *throttle);
