/* A library whose file is out of reach, rebuilt from what a process has loaded of it. */
#pragma once

#include "code/binary/elf_file.h"
#include "common/events/event.h"

/*
 * Of whatever is at this mapping now, or NULL. It has the code, the unwind tables and the exported
 * names, and the same version for the same code.
 */
struct elf_file *image_read(int32_t pid, const struct event_mapping *mapping);
