/* How long each step of a plan takes after a change. */
#pragma once

#include "read/path/plan.h"

struct change {
    /* What time is multiplied by, for each stack and for each process. Either may be NULL. */
    const double *stack_factors, *process_factors;
    double cpus;    /* which it has to itself; 0 for the machine as it was */
    unsigned slots; /* 0 for as many as it had */
};

struct pace {
    const struct plan *plan;
    enum outlook outlook;
    float *factors; /* by step */
    /* By step: the sums of its thread's own time before it, as it was and as it would be. */
    double *own_before, *new_before;
};

struct pace pace_create(const struct plan *plan);
void pace_clear(struct pace *pace);
void pace_set(struct pace *pace, const struct change *change, enum outlook outlook);

/* How long the thread would take for what it did between two recorded times. */
double pace_length(const struct pace *pace, uint32_t thread, double start, double end);

/* Of a step that takes time without a CPU. */
double pace_of_sleep(const struct pace *pace, uint32_t step);

/* The longest that a wait along this edge, which is not a plain dependency, would last. */
double pace_limit(const struct pace *pace, const struct edge *edge);
