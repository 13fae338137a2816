/*
 * Lets a process build a profile that is larger than the memory it may use. What its main thread
 * allocates from now on lies in an unlinked file. Those pages count as resident while there is
 * memory to spare, but the kernel can write them out and take them back, with no need of swap.
 *
 * The heap is then shared with any child, so there must be no fork() before spill_end().
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/*
 * For the profile of a history of this size, if it might take more than `spare` bytes and a small
 * allowance. The file goes beside `neighbour`, which may be NULL, or else among the temporary
 * files. Returns false if it made none: there is no need, one is in use, or no disk has room.
 */
bool spill_begin(uint64_t history_size, uint64_t spare, const char *neighbour);

/*
 * Leaves the file's pages to the page cache until they are used again. That frees no memory, but
 * batch systems and the OOM killer go by what is resident. For use between large steps.
 */
void spill_let_go(void);

/* Brings what is in use back into memory, to free the disk. Returns false if none was taken. */
bool spill_end(void);
