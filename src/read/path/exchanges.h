/*
 * Brief waits are sampled, so only their sums are known, and not their order among the work. They
 * are reckoned with by the period: what the other thread saves in it comes off the waits for it.
 */
#pragma once

#include "read/path/pace.h"

/* Fills in the plan's `exchanges`, from its steps. */
void plan_find_exchanges(struct plan *plan);

/* Sets the factors of the brief waits from those of the other steps. */
void pace_shorten_waits(struct pace *pace);

/*
 * Gives one pace and one load to all steps of a period that has many brief waits. Otherwise two
 * threads would wait for each other wherever chance has put their samples out of step.
 */
void pace_even_out(struct pace *pace);
