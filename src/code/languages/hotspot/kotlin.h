/*
 * Kotlin gives the code of inline functions lines past the end of the file, and a table (an SMAP)
 * says what they stand for. The machine drops that table, but from Kotlin 1.8 on a copy is among
 * the class's constants.
 */
#pragma once

#include "code/languages/hotspot/outside.h"

/* Of the class with this pool of constants. Empty if all its lines are true. */
GArray *kotlin_read_lines(struct vm *vm, uint64_t pool);

/* The line in the class's own file, which for inlined code is that of the call; 0 if unknown. */
uint32_t kotlin_true_line(const GArray *lines, uint32_t line);
