/*
 * Perf events first fire when a task has run for one period. So a shorter task is never sampled,
 * and like tasks that last a few periods are all sampled at the same points of their work. While
 * such tasks use much of the CPU time, new ones get a period that varies, and is shorter if need
 * be: no shorter and no longer than needed, because a task keeps its period for life.
 */
#pragma once

#include <stdint.h>

/* Starts as zeros but for the interval and the time. The sums fade with time. */
struct churn {
    uint64_t interval, updated;
    double sampled_time, short_time, brief_time, brief_tasks;
    uint64_t period; /* 0 while it is the interval */
    uint64_t chosen_at;
    double phase;
};

static inline void churn_note_sample(struct churn *churn, uint64_t period)
{
    churn->sampled_time += period;
}

void churn_note_end(struct churn *churn, uint64_t run_time);

/* The period for the tasks that are born next. */
uint64_t churn_period(struct churn *churn, uint64_t now);
