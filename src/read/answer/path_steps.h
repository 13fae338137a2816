/* The critical path as a list: each step is one thread in one state. */
#pragma once

#include "read/answer/attribution.h"
#include "read/profile/wakes.h"

struct path_step {
    const struct profile_thread *thread;
    double start, end, explained;
    enum thread_state state;
    uint32_t function; /* that has most of the step */
    /* What ended this wait; for another state, the wait just before. NULL if there is none. */
    const struct profile_wake *wake;
};

/* struct path_step, in time order. */
GArray *path_steps(const struct attribution *attribution);
