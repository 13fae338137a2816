/*
 * The kernel gives only sp and pc for a blocked thread. When a frame is described by the frame
 * pointer and no callee has saved that, its value has to be found on the stack.
 */
#pragma once

#include "code/unwind/step.h"

/* Sets the frame pointer in *state, unless no value fits or more than one does. */
bool recover_frame_pointer(const struct walk *walk, struct frame_state *state,
                           const struct native_frame *frame);
