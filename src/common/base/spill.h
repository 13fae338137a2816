/*
 * Lets a process build a profile that is larger than the memory it may use. What its main thread
 * allocates from now on lies in an unlinked file, of which only a bounded part is resident. The
 * kernel caches the rest while memory is free, and writes it out when it is short.
 *
 * The heap is then shared with any child, so there must be no fork() before spill_end().
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/*
 * For the profile of a history of this size, if it might take more than `spare` bytes and a small
 * allowance. The process then stays within `most_resident`, as resident_limit_begin() has it. The
 * file goes beside `neighbour`, which may be NULL, or else among the temporary files. Returns
 * false if it made none: there is no need, one is in use, or no disk has room.
 */
bool spill_begin(uint64_t history_size, uint64_t spare, uint64_t most_resident,
                 const char *neighbour);

/* Brings what is in use back into memory, to free the disk. Returns false if none was taken. */
bool spill_end(void);
