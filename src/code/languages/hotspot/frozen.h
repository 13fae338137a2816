/* Walks the frozen frames of a virtual thread, as wire/hotspot/notes.h has them. */
#pragma once

#include "code/languages/hotspot/step.h"

/* The frame's addresses are those of `chunk`. */
typedef void frozen_visitor(void *context, const struct snapshot *chunk,
                            const struct native_frame *frame);

/* Innermost first. Returns whether it has reached the outermost. */
bool hotspot_walk_frozen(struct code_cache *cache, const struct snapshot *snapshot,
                         frozen_visitor *visit, void *context);
