/*
 * The stage that books each thread's time, and adds the stretches that tile its life to the events.
 * Pure logic, with no clock and no system call of its own.
 */
#pragma once

#include "common/events/stretch.h"
#include "common/events/task.h"

struct ledger_options {
    uint64_t grain; /* pieces of time shorter than this are booked together */
    bool has_perf, perf_misses_kernel;
    bool has_timer;         /* the runtime is meant to enter every process and sample it */
    const char *no_sampler; /* why there is neither */
    uint64_t timer_period;  /* between the samples of a busy thread */
};

struct ledger *ledger_create(const struct ledger_options *options, struct event_sink next);
void ledger_destroy(struct ledger *ledger);

/* EVENT_SETTLE is passed on with the time up to which later events can change nothing. */
void ledger_accept(void *ledger, const struct event *event);

/* The time that living threads have spent waiting for a CPU since the previous call. */
uint64_t ledger_recent_starvation(struct ledger *ledger, uint64_t now);
