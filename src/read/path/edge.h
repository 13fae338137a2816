/* One wait, or one thing taken without a wait, and what it means. */
#pragma once

#include "read/profile/wakes.h"

enum relation {
    /* It cannot go on until the other thread has come as far. */
    RELATION_DEPENDENCY,
    /* It waits for as long as the other uses something, whatever the other did before. */
    RELATION_RESOURCE,
    /* Either of those: the other was done just as the wait began, as if a flag had stopped it. */
    RELATION_DOUBTFUL,
    /* Many brief waits, which last as long as what the other does around that time. */
    RELATION_BRIEF,
    /* It ends at a moment that the thread itself set at `time`. */
    RELATION_DEADLINE,
    /* An idle thread's timeout, which its next piece of work would have cut short. */
    RELATION_IDLE,
    /* A dependency that only broke into a wait for a deadline. */
    RELATION_INTERRUPTION,
    /* One of the threads that may have ended a wait whose waker is unknown. */
    RELATION_CANDIDATE,
    /* What an event loop could have served instead, had it come first. */
    RELATION_ALTERNATIVE,
    /* A loop that tries a command until it succeeds, perhaps because the other has come as far. */
    RELATION_RETRY,
    /* It may be a dependency, and the recording cannot tell. */
    RELATION_POSSIBLE,
};

struct edge {
    double start, end; /* of the wait, with any polling before it; equal if it did not block */
    double time;       /* which `from` had to reach */
    double held_since; /* of a resource: when the holder's use began at the earliest */
    uint32_t thread, from;
    enum relation relation;
    const struct profile_wake *wake; /* NULL if it is implied by another thread's */
};

static inline bool edge_has_blocked(const struct edge *edge)
{
    return edge->end > edge->start;
}
