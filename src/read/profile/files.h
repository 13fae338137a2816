/* File I/O in a profile: exact totals in tables, and single calls as markers. */
#pragma once

#include "read/profile/profile.h"

/* Single calls, as Firefox writes them. In a flood, most have none. */
#define FILE_CALL_SCHEMA "FileIO"
bool marker_is_file_call(const struct profile *profile, const struct profile_marker *marker);

/* Such as "[io_uring]": no file, but a way in which bytes have moved without being counted. */
#define path_is_way(path) (*(path) == '[')

struct file_row {
    const char *path;
    double calls, misses, read, written, ms;
};

/* All of a thread's calls on a file in a part of the time. */
struct file_total {
    struct profile_range time;
    struct file_row sums;
};

void profile_add_file_total(struct profile *profile, uint32_t thread, struct file_total total);

typedef struct file_study {
    bool is_recorded;
    GArray *found, *missing; /* struct file_row: the costliest first, and the most sought */
    GArray *uncounted;       /* the same, for each way that matters */
    double kernel_read, kernel_written, unseen_read, unseen_written; /* NAN if unknown */
} FileStudy;

struct file_study file_study_create(const struct profile *profile);
void file_study_clear(struct file_study *study);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(FileStudy, file_study_clear)
