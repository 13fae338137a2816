/* Where functions start and end, by their unwind entries. These outlive `strip`. */
#pragma once

#include "code/binary/elf_file.h"

/* Both borrow from `file`, which may be NULL, and hold as many entries as can be read. */
struct function_index *function_index_from_eh_frame(const struct elf_file *file);
struct function_index *function_index_from_debug_frame(const struct elf_file *file,
                                                       Elf_Data *section);
void function_index_destroy(struct function_index *index);

/* Returns whether a function holds `address`. *range is that function, or else the gap. */
bool function_index_find(const struct function_index *index, uint64_t address,
                         struct address_range *range);
