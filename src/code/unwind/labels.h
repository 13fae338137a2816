/* Finds the labels of SETAE_LABEL in a copy of a stack. */
#pragma once

#include "code/unwind/added_frames.h"

void labels_add(struct added_frames *added);
bool label_is_in(const struct snapshot *snapshot, const struct native_frame *frame);

/* A label makes its frame one of variable size, but also knows where that frame returns to. */
struct label_witness {
    uint64_t address, return_address; /* both 0 if there is none */
};

/* The nearest label at or above the frame that was made in the frame's function. */
struct label_witness label_find_witness(const struct snapshot *snapshot,
                                        const struct native_frame *frame);
