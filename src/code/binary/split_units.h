/*
 * With -gsplit-dwarf a binary keeps only a skeleton of each unit. The rest is in a .dwo file, in
 * the object file, or in a package (.dwp). libdw finds only the first, only where it was built, and
 * not with every compression. So each unit is put into a plain file in memory, and libdw is sent
 * there.
 */
#pragma once

#include "code/binary/debug_data.h"
#include "code/binary/debug_file.h"

/* `path` is the binary's. All three must outlive it; `places` may be NULL. */
struct split_units *split_units_create(struct debug_data *skeletons, const char *path,
                                       const struct debug_places *places);
void split_units_destroy(struct split_units *units);

/* Once for a skeleton. Returns false if the rest of it is missing. */
bool split_units_find(struct split_units *units, Dwarf_Die *skeleton, Dwarf_Die *contents);
/* The first file that was missing, or NULL. */
const char *split_units_missing(const struct split_units *units);
