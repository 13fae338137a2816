/*
 * Bounds how much of a file's shared mappings is resident, whatever code works on them. A timer
 * interrupts the calling thread, which so cannot run ahead of it, and hands the pages to the page
 * cache: from there the kernel writes them out when memory is short, as for any written file.
 */
#pragma once

#include <glib.h>
#include <stdint.h>

/*
 * The process stays within `most` resident bytes, or else within a few MiB of what it needs apart
 * from the mappings. `starts` must last until the end. One limit can be in force at a time.
 */
void resident_limit_begin(const GPtrArray *starts, size_t size_of_each, uint64_t most);
void resident_limit_end(void);
