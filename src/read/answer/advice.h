/* What would help, and by how much: the answers that come from replaying the run. */
#pragma once

#include "read/answer/attribution.h"
#include "read/path/replay.h"

/* A wall time, or a saving of it, would lie between these. */
struct estimate {
    double low, high;
};

/* What a changed run would wait for most. */
struct limit {
    enum bound bound;
    const char *name; /* on a chain: a function or a command, or NULL if none stands out */
};

/* The wall time that would be saved if this took no time. */
struct gain {
    bool is_command;
    const char *name;
    struct estimate saved;
    struct limit limit;
    const char *file; /* of a script's function, which others of its name are not counted with */
};

struct build_figures {
    unsigned jobs, slots; /* 0 if the run was no build */
    enum bound bound;
    double serial_tail; /* from when at most one job ran to the end of the last */
    /* What twice the slots would save, on this machine and with a CPU for each. */
    struct estimate with_slots, with_cpus;
};

struct advice {
    GArray *gains; /* the best first; NULL if the profile cannot be replayed, or is too large */
    struct build_figures build;
};

/* `weights` are by stack. The names are those of the profile and of `labels`. */
struct advice advice_create(const struct attribution *attribution, const GArray *labels,
                            const double *weights);
void advice_clear(struct advice *advice);

/* A function or command that is to be so many times as fast. */
struct speedup {
    bool is_command;
    const char *pattern;
    double times; /* may be INFINITY */
};

struct supposition {
    const GArray *speedups;
    double cpus; /* 0 for no change, as below */
    unsigned slots;
};

struct prediction {
    double recorded;
    struct estimate wall;
    struct limit limit;
};

bool predict(const struct attribution *attribution, const GArray *labels, const double *weights,
             const struct supposition *supposition, struct prediction *prediction, GError **error);
