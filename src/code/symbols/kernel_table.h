/*
 * The running kernel's symbols, in order of address. The kernel needs some 50 ms to format
 * /proc/kallsyms, longer than all the rest of a short recording, so the table is kept in the user's
 * cache until the next boot.
 */
#pragma once

#include "code/binary/elf_file.h"

/* A table that is right for the `wanted` addresses. NULL if this user may not see addresses. */
GBytes *kernel_table_load(const char *boot_id, struct address_range wanted);

/* The function that starts last at or before `address`, or NULL. Its size is not known. */
const char *kernel_table_find(GBytes *table, uint64_t address, uint64_t *start);
