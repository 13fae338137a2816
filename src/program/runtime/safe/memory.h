/* Memory from the kernel, and reads that cannot fault. */
#pragma once

#include "program/runtime/safe/system.h"

/* The smallest page of any supported CPU. */
#define SMALL_PAGE 4096u

/* Zeroed memory, in place of whatever is at `address` unless that is NULL. NULL on failure. */
void *memory_map(void *address, size_t size);

/* Memory that reads as zero in the child of any kind of fork, so that it inherits no state. */
void *memory_map_uninherited(size_t size);

/*
 * Whether the runtime may take this much more address space, which then counts as taken. Beyond a
 * first megabyte it keeps to one part in `share` of any limit.
 */
bool memory_may_take(size_t size, unsigned share);
/* Signal stacks leave room for rings, without which records would be lost. */
#define SHARE_FOR_STACKS 32
#define SHARE_FOR_RINGS 16
void memory_reset_after_fork(void);

/* The program has called mlockall(), whose limit is not for the runtime's memory. */
void memory_note_locking(void);
bool memory_is_locked(void);
void memory_unlock(const void *address, size_t size);

/* Returns how many bytes could be read from the start of the range. */
size_t memory_read(void *to, uintptr_t address, size_t size);

/*
 * For pointers that libc hands straight to the kernel, which answers a bad one with EFAULT. Where
 * the runtime may not ask the kernel, all but NULL passes. A list ends in NULL, and may be NULL.
 */
bool memory_is_readable(const void *address, size_t size);
bool text_is_readable(const char *text);
bool texts_are_readable(char *const *list);

/* How many bytes can be read from the start of a range that only the caller may unmap. */
size_t memory_readable_size(uintptr_t address, size_t size);
