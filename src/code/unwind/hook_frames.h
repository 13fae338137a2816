/* Leaves Setae's hooks out of stacks, which then read as they would have without it. */
#pragma once

#include "code/unwind/address_space.h"
#include "code/unwind/native_frame.h"

/*
 * Removes from `frames`, leaf first, the hooks that are callers. What the runtime does for itself
 * stays, under the program's call. In a snapshot that a hook took, the function that it had called
 * takes the place of the hook and all below. Returns whether any hook was on a call that can wait.
 */
bool hook_frames_remove(const struct address_space *space, const struct snapshot *snapshot,
                        struct native_frame *frames, size_t *count);
