/* Finds the files behind a process's code. The process may be dead, or see other mounts. */
#pragma once

#include "code/binary/elf_file.h"
#include "common/events/event.h"

#define VDSO_PATH "[vdso]"

/* The very file that was mapped at `time`, or NULL. Sets *way to the path that led to it. */
struct elf_file *locate_mapped_file(int32_t pid, uint64_t time, const struct event_mapping *mapping,
                                    char **way);
/* Its path with links resolved, or else `reported`; without the kernel's " (deleted)". */
char *locate_path(const struct elf_file *file, const char *reported);

/* The recorder's own, which is that of every 64-bit process on this kernel. */
struct elf_file *locate_vdso(void);

/* As lower-case hex; "" if unknown. */
char *locate_boot_id(void);

struct perf_map_place {
    char *path;       /* as the process would write it */
    int directory_fd; /* keeps the process's /tmp alive, if that is not ours; or else -1 */
    uint64_t started; /* the process, in nanoseconds of the calendar; 0 if unknown */
};

struct perf_map_place locate_perf_map(int32_t pid);
