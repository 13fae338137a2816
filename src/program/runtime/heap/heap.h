/*
 * Samples the program's allocations, if the recording asks for them. hooks.c stands in front of the
 * allocator, python.c in front of CPython's, and mappings.c in front of the kernel. chooser.c says
 * which allocations stand for how many bytes, blocks.c remembers those until they are freed, and
 * report.c tells the recorder.
 */
#pragma once

#include <stdbool.h>

/* After joining a recording. Tells the recorder whether the allocator can be seen. */
void heap_start(bool is_go);

/* What the child has inherited stays its parent's. */
void heap_continue_in_child(void);

/* Whether this process has told of a range that an allocator or a collector manages. */
bool heap_has_regions(void);
