/*
 * A task that runs for less than one period is never sampled by perf events. While such tasks use
 * much of the CPU time, new ones get a shorter period: no shorter and no longer than needed,
 * because a task keeps its period for life.
 */
#pragma once

#include <stdint.h>

/* Starts as zeros but for the interval. The sums fade with time. */
struct churn {
    uint64_t interval, updated;
    double sampled_time, brief_time, brief_tasks;
};

static inline void churn_note_sample(struct churn *churn, uint64_t period)
{
    churn->sampled_time += period;
}

void churn_note_end(struct churn *churn, uint64_t run_time);

/* The period for the tasks that are born next. */
uint64_t churn_period(struct churn *churn, uint64_t now);
