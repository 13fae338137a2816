/* What the ledger yields: stretches of time that tile a thread's life. */
#pragma once

#include "common/events/event.h"

/* The values are stored in journals. */
enum activity {
    ACTIVITY_RUNNING,
    ACTIVITY_BLOCKED,
    ACTIVITY_STARVED,
    ACTIVITY_THROTTLED,
    ACTIVITY_STOPPED,
    ACTIVITY_UNKNOWN,
    ACTIVITY_COUNT,
};

/* One sleep as it was seen. Immutable, and shared by reference count. */
struct wait {
    uint32_t references;
    struct stack *stack;    /* NULL if the recorder could not read it */
    uint64_t looked_at;     /* 0 if the thread reported it */
    struct event_wait seen; /* without its snapshot and call */
    struct wait_object objects[];
};

/* Takes over the caller's reference to the stack. */
struct wait *wait_create(const struct event_wait *seen, struct stack *stack);
/* Both accept NULL. */
struct wait *wait_ref(struct wait *wait);
void wait_unref(struct wait *wait);

bool wait_is_stop(const struct wait *wait);

/* It can take this long to find that a thread is in step with the tick. */
#define DOUBT_REACH (3 * SECOND)

#define WAIT_NOT_SEEN "wait not seen" /* an absence */

struct stretch {
    uint64_t start, duration;
    enum activity activity;
    struct stack *stack; /* NULL if there is none, and then `absence` says why */
    const char *absence; /* "not sampled"; NULL for time in the kernel */
    struct wait *wait;   /* this very sleep, or with `is_likeness` one that stands for it */
    bool is_likeness;
    bool is_estimated; /* the stack is borrowed from another moment, or its samples are in doubt */
    bool casts_doubt;  /* and so is the running since the thread's last sleep, up to DOUBT_REACH */
    int cpu;           /* where it ran; -1 if unknown */
};
