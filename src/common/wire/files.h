/* File operations: as records in lanes, and in a flood as running totals in the arena. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#define FILE_PATH_SIZE 960

/*
 * In place of a path. The first three are ways past the hooks and the kernel's count alike. The
 * last has, as read, the bytes that were seen to move but that the kernel's count leaves out.
 */
#define PATH_IO_URING "[io_uring]"
#define PATH_AIO "[Linux AIO]"
#define PATH_MAPPED "[mmap]"
#define PATH_SPLICED "[splice]"

/* The values are stored in journals. */
enum file_operation {
    FILE_OPEN,
    FILE_READ,
    FILE_WRITE,
    FILE_SYNC,
    FILE_STAT,
    FILE_OPERATION_COUNT,
};

enum file_sum {
    FILE_CALLS,
    FILE_MISSES, /* calls that did not find it */
    FILE_BYTES_READ,
    FILE_BYTES_WRITTEN,
    FILE_TIME, /* in ticks on the wire, and then in ns */
    FILE_SUM_COUNT,
};

/*
 * One thread's calls on one file that had no record. A ring of the kind RING_TALLIES is an array of
 * these, taken from the front and never given back.
 */
struct file_tally {
    _Atomic uint64_t sums[FILE_SUM_COUNT];
    _Atomic int32_t tid; /* set once the path is there */
    uint32_t path_hash;
    uint64_t first_ticks; /* when it was taken */
    uint64_t unused;
    char path[FILE_PATH_SIZE]; /* empty for whatever is no file */
};

#define FILE_TALLY_COUNT 1023

_Static_assert(sizeof(struct file_tally) == 1024, "wire layout");
