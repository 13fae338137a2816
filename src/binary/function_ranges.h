/* Where functions start and end, by their unwind entries. These outlive `strip`. */
#pragma once

#include "binary/elf_file.h"

/* Both return struct address_range in ascending order, and as many as could be read. */
GArray *function_ranges_from_eh_frame(const struct elf_file *file);
GArray *function_ranges_from_debug_frame(const struct elf_file *file, Elf_Data *section);

/* Returns whether a function holds `address`. *range is that function, or else the gap. */
bool function_ranges_find(const GArray *ranges, uint64_t address, struct address_range *range);
