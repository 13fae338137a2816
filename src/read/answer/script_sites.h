/*
 * Which of a script's functions a stack's time belongs to. Its programmer cannot act on the insides
 * of the interpreter or virtual machine, but can on the native libraries that the script calls.
 */
#pragma once

#include "read/profile/profile.h"

/* The script function that the code at `stack` works for, if it is the runtime's; or else `stack`.
 */
uint32_t script_behind(const struct profile *profile, uint32_t stack);

/* Both are stacks. */
struct script_wait {
    uint32_t caller; /* the innermost function outside the standard library; or PROFILE_NONE */
    uint32_t call;   /* what it called there, or a remark on the wait; PROFILE_NONE if neither */
};

struct script_wait script_wait_at(const struct profile *profile, uint32_t stack);
