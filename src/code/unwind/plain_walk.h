/*
 * Nearly every stack is plain: each frame is in a file whose table finds it from the stack pointer
 * or the frame pointer. This walk follows only those two, and gives the frames that step_to()
 * would. It changes nothing but the rule cache, so several threads may walk at once.
 */
#pragma once

#include "code/unwind/step.h"

/* Returns the number of frames, leaf first; or 0 unless plain steps reach the root within `limit`.
 */
size_t plain_walk(const struct walk *walk, struct native_frame *frames, size_t limit);
