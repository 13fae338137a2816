/* The functions and frames of code that has no unwind table, worked out from its instructions. */
#pragma once

#include "code/binary/elf_file.h"
#include "code/binary/layout.h"

/*
 * Maps the section that holds `address`, within the `gap` that the tables leave there. If `file` is
 * NULL, or has no code there that can be read, the map knows nothing. `entry` is the program's, or
 * 0.
 */
struct code_map *code_map_create(const struct elf_file *file, struct address_range gap,
                                 uint64_t entry, uint64_t address);
void code_map_destroy(struct code_map *map);

/* Whether this is the map to ask about `address`. */
bool code_map_covers(const struct code_map *map, uint64_t address);
/* At the start of an instruction or at the last byte of a call or system call. NULL if it is not
 * known. */
const struct frame_layout *code_map_layout(const struct code_map *map, uint64_t address);
/* A part that the compiler has moved away from its function counts as a function of its own. */
bool code_map_function(const struct code_map *map, uint64_t address, struct address_range *range);
