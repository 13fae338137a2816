/* Finds the labels of SETAE_LABEL in a copy of a stack, and puts them between its native frames. */
#pragma once

#include "events/stack.h"
#include "unwind/native_frame.h"

/*
 * A new stack of the `frames`, which are given leaf first, and their labels. It has room for
 * `extra_depth` more frames.
 */
struct stack *stack_with_labels(const struct snapshot *snapshot, const struct native_frame *frames,
                                size_t count, size_t extra_depth);
