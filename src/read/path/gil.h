/* Python's threads take turns, also where the recorded ones happened not to meet. */
#pragma once

#include "read/profile/wakes.h"

/* By process: whether one of its threads was seen to wait for a GIL. */
bool *find_gils(const struct profile *profile);

/* And not in an extension or a system call, which may have let go of the GIL. */
bool stack_is_in_interpreter(const struct profile *profile, uint32_t stack);
