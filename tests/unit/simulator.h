/*
 * A small scheduler whose every moment is known. It feeds the whole pipeline with what the kernel,
 * the runtime and the poller would say, late and incomplete as they are, and replays the history.
 */
#pragma once

#include "common/events/stretch.h"
#include "read/profile/profile.h"

#define FUNCTION_COUNT 3
#define MOST_STEPS 4

extern const char *const function_names[FUNCTION_COUNT];

/* Each time, it takes from half to one and a half times its length. */
struct step {
    unsigned function;
    bool sleeps;
    uint64_t length; /* 0 ends the list */
    unsigned repeats;
};

struct world {
    uint32_t seed;
    bool has_perf, has_hooks;
    unsigned cpus, threads;
    struct step steps[MOST_STEPS + 1]; /* which every thread takes, round and round */
    uint64_t duration;
    double stolen_share;
    uint64_t allowance; /* of CPU time in every 100 ms, which holds up the recorder too; or 0 */
    uint64_t ring_span; /* how long the rings of perf events last while the recorder is away */
    uint64_t absence;  /* once a second the recorder is away for this long, and its rings overrun */
    uint64_t lifetime; /* after which a thread ends, and soon another gets its id; or 0 */
};

struct outcome {
    struct profile *profile;
    double ms[FUNCTION_COUNT][ACTIVITY_COUNT];
    GArray *running_by_life; /* milliseconds; the thread of life 7 is called "7" */
};

struct outcome simulate(const struct world *world);
void outcome_clear(struct outcome *outcome);
