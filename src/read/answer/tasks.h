/* The time of threads and processes. */
#pragma once

#include "read/profile/targets.h"
#include "read/profile/totals.h"

#define BUSY_BINS 50

struct task_times {
    struct state_times states;
    double cpu;     /* without states, by the thread's own clock; NAN if the file lacks that too */
    double samples; /* only without states */
};

void task_times_add(struct task_times *sum, const struct task_times *part);

struct target_time {
    const struct target *target;
    double lifetime; /* of its outermost process: no sum */
    double cpu;      /* of all its processes */
    unsigned processes;
};

struct tasks {
    double wall, paused;
    struct task_times all, *by_thread;
    double busy_cpus[BUSY_BINS]; /* the average in each equal part of the time */
    GArray *targets;             /* struct target_time, the longest first */
};

struct tasks tasks_measure(const struct profile *profile, const struct targets *targets);
void tasks_clear(struct tasks *tasks);
