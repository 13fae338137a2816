/* Moments at which a thread broke its own rhythm: it was busy, or waited, far longer than usual. */
#pragma once

#include "read/answer/waiting.h"

struct stall {
    const struct profile_thread *thread;
    double start;
    struct amount length;
    double usual;            /* the median of its kind in this thread */
    enum thread_state state; /* blocked for a wait; otherwise the one with most of the time */
    uint32_t stack;          /* the deepest call that holds nearly all of it */
    uint32_t function;       /* that call's, or the caller of the wait */
};

/* struct stall: the longest few, longest first. */
GArray *find_stalls(const struct waiting *waiting);
