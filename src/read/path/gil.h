/* Python's threads take turns, also where the recorded ones happened not to meet. */
#pragma once

#include "read/path/plan.h"

/* Marks the steps that ran in the interpreter itself, in processes that were seen to have a GIL. */
void plan_find_gil_holders(struct plan *plan);
