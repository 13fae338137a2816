/* Turns a snapshot's Python notes into frames. */
#pragma once

#include "code/languages/commons.h"
#include "code/unwind/added_frames.h"

/* The snapshot has at least a struct python_notes. */
void python_add_calls(struct script_commons *commons, struct added_frames *added);

/* A remark below all else of the innermost native frame. Those of a higher `rank` come later. */
void python_add_leaf(struct script_commons *commons, struct added_frames *added, const char *remark,
                     uint32_t line, unsigned rank);
