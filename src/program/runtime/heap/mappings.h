/*
 * The memory that the program takes straight from the kernel. A mapping that only reserves
 * addresses is a region: its owner hands it out piece by piece, so its size and its maker say
 * nothing. The recorder measures how much of a region is resident.
 */
#pragma once

#include <link.h>
#include <stdbool.h>

/*
 * What this object maps is left out, since its own calls are seen; or if it is the executable, is
 * all regions. Up to MOST_ALLOCATORS, before mappings_divert().
 */
void mappings_note_allocator(const struct link_map *object);
#define MOST_ALLOCATORS 5

bool mappings_divert(void);
void mappings_reset_after_fork(void);
