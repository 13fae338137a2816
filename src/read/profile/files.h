/*
 * File I/O in a profile. All of it is markers, so that it is filtered and merged with its threads,
 * and its paths lie where the viewer's upload can remove them.
 */
#pragma once

#include "read/profile/profile.h"

/* Single calls, as Firefox writes them. In a flood, most have none. */
#define FILE_CALL_SCHEMA "FileIO"
/* All of a thread's calls on a file in a part of the time: filename, calls, misses, read, written,
 * ms. */
#define FILE_TOTAL_SCHEMA "setae.FileTotal"
/*
 * One for each process, over its life. If known: the kernel's count of bytes `read` and `written`,
 * and how many more those are than were seen, `unseenRead` and `unseenWritten`.
 */
#define KERNEL_IO_SCHEMA "setae.KernelIO"

/* Whether it is one of the last two, whose payloads even a report needs. Accepts NULL. */
bool is_file_sums_schema(const char *name);
bool marker_is_about_files(const struct profile *profile, const struct profile_marker *marker);

struct file_row {
    const char *path;
    double calls, misses, read, written, ms;
};

typedef struct file_study {
    bool is_recorded;
    GArray *found, *missing; /* struct file_row: the costliest first, and the most sought */
    double kernel_read, kernel_written, unseen_read, unseen_written; /* NAN if unknown */
} FileStudy;

struct file_study file_study_create(const struct profile *profile);
void file_study_clear(struct file_study *study);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(FileStudy, file_study_clear)
