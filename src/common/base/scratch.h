/*
 * Storage for the bulk of a large profile: an unlinked file, whose pages the kernel caches while
 * memory is free, and writes out when it is short. Without such a file, and once it can grow no
 * more, blocks come from the heap. Only one thread may use it, and a forked child does not get it.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/*
 * Makes a file that may grow to `most` bytes: beside `neighbour`, which may be NULL, or else among
 * the temporary files. It goes when its last block is freed.
 */
void scratch_open(uint64_t most, const char *neighbour);

/* As realloc(), for a block whose size the caller remembers. A `new_size` of 0 frees it. */
void *scratch_resize(void *block, size_t size, size_t new_size);

/* Leaves the pages that have been touched to the kernel's cache. What they hold stays. */
void scratch_rest(void);

/* Gives the disk its room back. Blocks keep their addresses. Returns false if there is no file. */
bool scratch_move_to_memory(void);

/* Counts bytes as touched, and rests whenever they come to a few MiB. */
void scratch_touch(size_t bytes);

/* For a loop over rows that may be here, with so many done or left. */
static inline void scratch_pass(size_t rows, size_t row_size)
{
    const size_t step = 1024;
    if (rows % step == 0 && rows)
        scratch_touch(step * row_size);
}
