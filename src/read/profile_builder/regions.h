/* Names the memory that an allocator or a collector manages, which is not its mapper's. */
#pragma once

#include "read/profile/profile.h"

/*
 * For a mapping that `stack` made: a stack of one frame, such as [V8 heap]. PROFILE_NONE if it is
 * an ordinary one; `is_region` says that it is known not to be.
 */
uint32_t region_stack(struct profile *profile, uint32_t stack, bool is_region);
