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
    double time;
};

struct wait_site hotspots_wait_site(const struct profile *profile, uint32_t stack); /* no time */

/* The function that a stack's time counts for: the caller of its wait, or its innermost code. */
uint32_t hotspots_function(const struct profile *profile, uint32_t stack);

/* struct wait_site, longest first. */
GArray *hotspots_by_wait(const struct profile *profile, const double *stack_weights);

/* Whether this is one of the FRAME_ names or a reason, and so no code. */
bool is_pseudo_function(const struct profile *profile, uint32_t function);
