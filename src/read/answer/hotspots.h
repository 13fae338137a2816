/* Time by function, and waits by caller. All times are wall-clock milliseconds. */
#pragma once

#include "read/profile/profile.h"

struct self_and_total {
    double self, total; /* a total counts a recursive function once */
};

struct function_times {
    uint32_t function;
    struct self_and_total wall; /* as the Firefox Profiler counts: self time is the leaf frame's */
    /* Here the time of a [kernel] or state leaf is the self time of the function that led to it. */
    struct self_and_total running, waiting;
};

/* struct function_times, for each function that has any time. */
GArray *hotspots_by_function(const struct profile *profile, const double *stack_weights);

/* Largest first by the figure at `offset`, as in offsetof(struct function_times, wall.self). */
void hotspots_sort(GArray *functions, size_t offset);

struct wait_site {
    enum thread_state state;
    uint32_t caller; /* the program's own function, where that can be told */
    uint32_t call;   /* what it called; PROFILE_NONE if it was in its own code */
    uint32_t origin; /* see hotspots_by_origin(); otherwise PROFILE_NONE */
    double time;
};

struct wait_site hotspots_wait_site(const struct profile *profile, uint32_t stack); /* no time */

/* The function that a stack's time counts for: the caller of its wait, or its innermost code. */
uint32_t hotspots_function(const struct profile *profile, uint32_t stack);

/* struct wait_site, longest first. */
GArray *hotspots_by_wait(const struct profile *profile, const double *stack_weights);

/*
 * Where the caller of a wait only wraps it, the wait's origin is the function above at which the
 * stacks of all waits part ways. `callers`, by function, is what the first of these gives.
 */
uint32_t *hotspots_wait_callers(const struct profile *profile, const double *stack_weights);
/* PROFILE_NONE if it has none. */
uint32_t hotspots_origin(const struct profile *profile, const uint32_t *callers, uint32_t stack,
                         uint32_t caller);
GArray *hotspots_by_origin(const struct profile *profile, const double *stack_weights,
                           const uint32_t *callers);

struct library_time {
    const char *name; /* NULL for all that is in no library */
    double running, unnamed;
};

/* struct library_time, the busiest first, from what hotspots_by_function() gave. */
GArray *hotspots_by_library(const struct profile *profile, const GArray *functions);

/* The stack without its state and the kernel's frames. */
uint32_t innermost_user_code(const struct profile *profile, uint32_t stack);

/* Whether the name holds, in any case, one of the words in a list that spaces divide. */
bool name_has_any(const char *name, const char *words);
/* Whether it is of the form "libfoo.so+0x1a40". */
bool is_unnamed(const char *name);

/* Whether this is one of the FRAME_ names or a reason, and so no code. */
bool is_pseudo_function(const struct profile *profile, uint32_t function);
