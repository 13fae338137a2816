/* Time by function and by library. */
#pragma once

#include "read/answer/amount.h"

/* A total counts a recursive function once. */
struct function_times {
    uint32_t function;
    double self, total; /* as the Firefox Profiler counts: self time is the leaf frame's */
    /* Here the time of a [kernel] or state leaf is the self time of the function that led to it. */
    struct amount running, waiting;
    double running_total, waiting_total;
};

/* struct function_times, for each function that has any time, by their own running time. */
GArray *time_by_function(const struct profile *profile, const double *stack_weights);

struct library_time {
    const char *name; /* NULL for all that is in no library */
    double running, unnamed;
};

/* struct library_time, the busiest first. */
GArray *time_by_library(const struct profile *profile, const GArray *functions);

/* Nobody can act on it, so it must not lead. Returns `functions`. */
GArray *with_setaes_work_last(const struct profile *profile, GArray *functions);
