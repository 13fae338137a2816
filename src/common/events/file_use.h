/* What a thread has done with a file: one call, or the sums of several. */
#pragma once

#include "common/events/stack.h"
#include "common/wire/files.h"

struct file_use {
    const char *path; /* empty for whatever is no file */
    uint64_t sums[FILE_SUM_COUNT];
    union {
        /* Of a single call, which ended at the event's time. With a snapshot it is to be a marker.
         */
        struct {
            enum file_operation operation;
            const struct snapshot *snapshot;
        };
        /* From the files stage on. */
        struct {
            uint64_t first, last;
            uint32_t thread; /* its serial */
        } total;
    };
};
