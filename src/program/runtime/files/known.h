/*
 * Which file a call was about. The kernel is asked at each call what a descriptor leads to, so no
 * close or dup can be missed; only the path is remembered.
 */
#pragma once

#include "program/runtime/files/files.h"

struct known_file {
    uint64_t device, inode;
    uint32_t opening; /* tells a file from an earlier one that had the same inode */
    uint32_t calls;   /* that had no marker */
    struct file_tally *tally;
    char path[FILE_PATH_SIZE]; /* empty for a pipe, a socket, a terminal or the like */
};

#define KNOWN_DESCRIPTORS 64

/* A thread's own. */
struct known_files {
    const struct link *link;
    int32_t tid;
    volatile bool is_in_use; /* so that a signal handler's call cannot cut in */
    struct known_file by_path, no_file, by_descriptor[KNOWN_DESCRIPTORS];
};

/* `known` may be NULL, and then `spare` is filled in. NULL if the call was about nothing. */
struct known_file *file_of_call(struct known_files *known, struct known_file *spare,
                                const struct file_call *call);
