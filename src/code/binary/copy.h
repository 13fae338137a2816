/* A copy in memory of what is needed of an ELF file, for when the file itself must be let go. */
#pragma once

#include "code/binary/elf_file.h"

/*
 * Returns a descriptor, or -1. To fit in *size bytes, it leaves out the debug data, and then the
 * code and data too. Sets *size to what it took.
 */
int elf_file_copy(const struct elf_file *file, uint64_t *size);
