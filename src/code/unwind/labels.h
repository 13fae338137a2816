/* Finds the labels of SETAE_LABEL in a copy of a stack, and puts them between its native frames. */
#pragma once

#include "code/unwind/native_frame.h"
#include "common/events/stack.h"

/*
 * A new stack of the `frames`, which are given leaf first, and their labels. It has room for
 * `extra_depth` more frames.
 */
struct stack *stack_with_labels(const struct snapshot *snapshot, const struct native_frame *frames,
                                size_t count, size_t extra_depth);

/* A label makes its frame one of variable size, but also knows where that frame returns to. */
struct label_witness {
    uint64_t address, return_address; /* both 0 if there is none */
};

/* The nearest label at or above the frame that was made in the frame's function. */
struct label_witness label_find_witness(const struct snapshot *snapshot,
                                        const struct native_frame *frame);
