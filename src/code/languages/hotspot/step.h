/*
 * Steps through HotSpot's code on x86-64. Compiled frames have a fixed size and no frame pointer;
 * interpreted ones are chained by rbp. A step counts only if it leads to the end of a call.
 */
#pragma once

#include "code/languages/hotspot/code.h"
#include "code/unwind/step.h"

/* Of an interpreted frame, in bytes below its frame record. */
#define INTERPRETED_CALLER_SP 8
#define INTERPRETED_METHOD 24
#define INTERPRETED_LOCALS 56
#define INTERPRETED_BYTECODE 64

/* By DWARF number. The interpreter keeps its position there, and at an entry its caller's sp. */
#define REGISTER_R13 13

/* As own_step in struct walk. */
bool hotspot_step(struct code_cache *cache, const struct walk *walk,
                  const struct frame_state *state, struct native_frame *frame,
                  struct frame_state *caller, enum step_result *result);
