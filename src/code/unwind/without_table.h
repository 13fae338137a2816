/*
 * Code that no unwind table covers: what a JIT compiler makes, and some assembly. It may not keep a
 * frame pointer, and then the frame record belongs to some caller. The call instructions decide,
 * where they can be read.
 */
#pragma once

#include "code/unwind/step.h"

/* `gap` is the stretch without tables that holds the pc. */
enum step_result step_without_table(const struct walk *walk, struct address_range gap,
                                    const struct frame_state *state, struct frame_state *caller,
                                    uint64_t *cfa);
