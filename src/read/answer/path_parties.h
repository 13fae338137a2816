/* The critical path in a few rows: who had its time, and in what. */
#pragma once

#include "read/answer/amount.h"
#include "read/answer/attribution.h"
#include "read/path/samples.h"
#include "read/profile/targets.h"

#define PARTY_DETAILS 3
/* A function or a cause needs this share of its whole to be named. */
#define LEAST_DETAIL_SHARE 0.05

struct named_time {
    const char *name;
    struct amount time;
};

/* The like threads of like processes; in a build, like targets with all that is in them. */
struct party {
    char *name;
    double time, in[STATE_COUNT];
    GArray *threads;    /* uint32_t */
    unsigned turns;     /* how many threads, or targets */
    bool has_commands;  /* its details are those, and not functions */
    GArray *details;    /* struct named_time: the longest few */
    const char *waiter; /* the function that waited for most of its time, or NULL */
};

/* Of the time that was not spent running. */
struct path_cause {
    enum thread_state state;
    enum sample_cause kind; /* of blocked time */
    const char *object;     /* of an unknown one, or NULL */
    double time;
};

struct path_parties {
    double length, explained; /* 0 for a profile without a path */
    double inferred;          /* the waits whose waker was followed without having been seen */
    GArray *parties, *causes; /* the longest first */
};

struct path_parties path_parties_create(const struct attribution *attribution, const GArray *labels,
                                        const struct targets *targets);
void path_parties_clear(struct path_parties *path);
