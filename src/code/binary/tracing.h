/*
 * Follows the flow of control through a stretch of code, from the start of each function, and notes
 * the frame at each instruction.
 *
 * Three things cannot be read off the instructions: whether a call returns, where a computed jump
 * lands, and whether code that nothing calls by name starts a function. Each is tried as a
 * hypothesis, and taken back if it leads to something that no function does: a return with words
 * left on the stack, two depths at one instruction, or a call with the stack out of line.
 */
#pragma once

#include <glib.h>

#include "code/binary/layout.h"

struct traced_code {
    uint16_t *layout_at; /* for each byte, an index into `layouts`; 0 if unknown */
    GArray *layouts;     /* struct frame_layout */
    GArray *starts;      /* uint32_t: the offsets of functions, in order */
};

/*
 * `code` has DECODER_REACH bytes to spare on each side. `entry_point` is the offset at which the
 * program starts, if below `size`. Returns false for an unknown machine.
 */
bool trace_code(uint16_t machine, const uint8_t *code, uint32_t size, uint64_t entry_point,
                struct traced_code *traced);
