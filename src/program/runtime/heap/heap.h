/*
 * Samples the program's allocations, if the recording asks for them. hooks.c stands in front of the
 * allocator, chooser.c says which allocations stand for how many bytes, and blocks.c remembers
 * those until they are freed.
 */
#pragma once

/* After joining a recording. Tells the recorder whether the allocator can be seen. */
void heap_start(bool is_go);

/* What the child has inherited stays its parent's. */
void heap_continue_in_child(void);
