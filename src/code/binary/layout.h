/* A function's frame at one of its instructions. */
#pragma once

#include "code/binary/instruction.h"

#define DEPTH_UNKNOWN INT32_MIN

/* Depths are in bytes below the CFA, which is where sp was before the call. It has no padding. */
struct frame_layout {
    int32_t depth;                               /* of sp */
    int32_t return_address_at, frame_pointer_at; /* 0 while it is still in its register */
    int32_t copied_depth;                        /* of sp, when it was last copied to a register */
    uint16_t copied_to;                          /* that register, as in instruction.other */
    bool has_record;   /* the frame pointer points at its own saved value */
    bool is_outermost; /* and then nothing else is set */
};

static inline bool layout_finds_caller(const struct frame_layout *layout)
{
    return layout->has_record || layout->depth != DEPTH_UNKNOWN;
}

/*
 * Makes *layout that of the next instruction. `entry` is the layout in which functions start.
 * Returns false if no function could run this instruction with that frame.
 */
bool layout_advance(struct frame_layout *layout, const struct frame_layout *entry,
                    const struct instruction *instruction);
