/* Memory from the kernel, and reads that cannot fault. */
#pragma once

#include "program/runtime/safe/system.h"

/* The smallest page of any supported CPU. */
#define SMALL_PAGE 4096u

/* Zeroed memory, in place of whatever is at `address` unless that is NULL. NULL on failure. */
void *memory_map(void *address, size_t size);

/* Memory that reads as zero in the child of any kind of fork, so that it inherits no state. */
void *memory_map_uninherited(size_t size);

/* Returns how many bytes could be read from the start of the range. */
size_t memory_read(void *to, uintptr_t address, size_t size);

/*
 * For pointers that libc hands straight to the kernel, which answers a bad one with EFAULT. Where
 * the runtime may not ask the kernel, all but NULL passes. A list ends in NULL, and may be NULL.
 */
bool memory_is_readable(const void *address, size_t size);
bool text_is_readable(const char *text);
bool texts_are_readable(char *const *list);

/* What file_read_text() has added to the kernel's count of the bytes that the process has read. */
extern _Atomic uint64_t own_bytes_read __attribute__((visibility("hidden")));

/* Reads the start of a small file, and adds a NUL. False if nothing was read. */
bool file_read_text(const char *path, char *text, size_t size);
