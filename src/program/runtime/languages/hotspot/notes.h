/* Notes the frozen frames of virtual threads with each stack. */
#pragma once

#include "common/wire/hotspot/notes.h"

/* Both must last. */
void hotspot_adopt(const struct vm *vm, const struct chunk_layout *layout);
