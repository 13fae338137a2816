/*
 * Brief waits are sampled, so only their sums are known, and not their order among the work. They
 * are reckoned with by the period: what the other thread saves in it comes off the waits for it.
 */
#pragma once

#include "read/path/plan.h"

/* A plan's steps after a change. */
struct timing {
    const struct plan *plan;
    enum outlook outlook;
    /* By step: what its length is multiplied by, how long it takes, and how much of a CPU. */
    float *factors, *times, *loads;
};

Column *find_exchanges(const struct plan *plan);

/* Sets the factors of the brief waits from those of the other steps. */
void shorten_brief_waits(const Column *exchanges, const struct timing *timing);

/*
 * Gives one pace and one load to all steps of a period that has many brief waits. Otherwise two
 * threads would wait for each other wherever chance has put their samples out of step.
 */
void even_out_exchanges(const Column *exchanges, const struct timing *timing);
