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
    /* By step: what its length is multiplied by, how long it takes, and how much of a CPU. */
    float *factors, *times, *loads;
    /* By step: the sums of its thread's own time before it, as it was and as it would be. */
    double *own_before, *new_before;
    Column *exchanges;
    double freed; /* the CPU time that the change saves */
};

struct pace pace_create(const struct plan *plan);
void pace_clear(struct pace *pace);
void pace_set(struct pace *pace, const struct change *change, enum outlook outlook);

/* How long the thread would take for what it did between two recorded times. */
double pace_length(const struct pace *pace, uint32_t thread, double start, double end);

/* The longest that a wait along this edge, which is not a plain dependency, would last. */
double pace_limit(const struct pace *pace, const struct edge *edge);
