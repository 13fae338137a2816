/* Finds the files behind a process's code. The process may be dead, or see other mounts. */
#pragma once

#include "code/binary/elf_file.h"
#include "common/events/event.h"

#define VDSO_PATH "[vdso]"
#define DELETED_SUFFIX " (deleted)"

/* The very file that was mapped at `time`, or NULL. Sets *way to the path that led to it. */
struct elf_file *locate_mapped_file(int32_t pid, uint64_t time, const struct event_mapping *mapping,
                                    char **way);
/* For when that fails: what the process has loaded of the file, or NULL. */
struct elf_file *locate_loaded_image(int32_t pid, const struct event_mapping *mapping);
/* Its path with links resolved, or else `reported`; without the kernel's " (deleted)". */
char *locate_path(const struct elf_file *file, const char *reported);

/* The recorder's own, which is that of every 64-bit process on this kernel. */
struct elf_file *locate_vdso(void);

/* As lower-case hex; "" if unknown. */
char *locate_boot_id(void);

/* As the process would write it. *started is the process's, in calendar nanoseconds, or 0. */
char *locate_perf_map(int32_t pid, uint64_t *started);

/* The way to its root while it lives; NULL if its paths mean the same files as ours. */
char *locate_root(int32_t pid);

/* What openat() needs to reach a file of a process, also just after the process has ended. */
struct file_place {
    int directory; /* held only in another mount namespace, so none of our mounts is kept busy */
    char *path;
};

/* With `pid` 0, or if the process is gone, the path is taken to be ours. */
struct file_place locate_place(int32_t pid, const char *path);
void file_place_release(struct file_place *place);
