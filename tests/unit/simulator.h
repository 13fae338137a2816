/*
 * A small scheduler whose every moment is known. It feeds the whole pipeline with what the kernel,
 * the runtime and the poller would say, late and incomplete as they are, and replays the history.
 */
#pragma once

#include "common/events/stretch.h"
#include "read/profile/profile.h"

#define FUNCTION_COUNT 3
#define MOST_STEPS 5

extern const char *const function_names[FUNCTION_COUNT];

enum step_kind {
    STEP_NONE, /* ends the list */
    /* Each time, these take from half to one and a half times their length. */
    WORK,
    SLEEP,
    READ_DISK, /* a sleep whose end nobody announces */
    /* These last until the clock is `phase` past a multiple of their length. */
    WORK_UNTIL,
    SLEEP_UNTIL,
    /* The threads form a ring of pipes, and the first one's has a byte in it. */
    SEND, /* the reader takes the writer's CPU, if no other is free */
    RECEIVE,
};

struct step {
    unsigned function;
    enum step_kind kind;
    uint64_t length;
    unsigned repeats;
    uint64_t phase;
};

struct world {
    uint32_t seed;
    bool has_perf, has_hooks;
    unsigned cpus, threads;
    unsigned rivals;                   /* busy loops outside the recording */
    struct step steps[MOST_STEPS + 1]; /* which every thread takes, round and round */
    uint64_t duration;
    uint64_t turn; /* after which a thread gives way to one that waits; 0 for the next tick */
    double stolen_share;
    uint64_t allowance; /* of CPU time in every 100 ms, which holds up the recorder too; or 0 */
    uint64_t ring_span; /* how long the rings of perf events last while the recorder is away */
    uint64_t absence;  /* once a second the recorder is away for this long, and its rings overrun */
    uint64_t lifetime; /* after which a thread ends, and soon another gets its id; or 0 */
};

/* The byte went from one thread's life to another's. */
struct handover {
    double ms;
    unsigned from, to;
};

struct outcome {
    struct profile *profile;
    double ms[FUNCTION_COUNT][ACTIVITY_COUNT];
    GArray *running_by_life; /* milliseconds; the thread of life 7 is called "7" */
    GArray *handovers;
};

struct outcome simulate(const struct world *world);
void outcome_clear(struct outcome *outcome);
