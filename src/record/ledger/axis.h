/*
 * Observations placed along one kind of a thread's time, such as its running time. Each stands
 * for the time that is nearer to it than to any other, up to a limit. Marks that fall by the wall
 * clock lie unevenly on such an axis, and the one in the middle of a short burst would get most. So
 * they are first spread to an even pace, which follows their true positions only slowly.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "common/events/stretch.h"

/* A mark that stands for nothing, and that no other reaches across. */
enum fence {
    FENCE_NONE,
    FENCE_EXEC,
    FENCE_RUNTIME_STARTS,
};

struct mark {
    uint64_t time;
    uint64_t position;   /* how much of this kind of time had passed */
    uint64_t place;      /* where it is taken to lie when time is shared out */
    uint64_t pace;       /* the mean distance of such marks; 0 if they are spaced exactly */
    uint64_t period;     /* the expected distance to its neighbours */
    uint64_t spacing;    /* of a timer sample: that of the others, while none is missed */
    uint64_t lateness;   /* so much before its position, no other mark could be made */
    bool knows_lateness; /* the stack was the same all through that */
    bool is_of_call;     /* the thread picked it among its calls, and no tick did */
    enum fence fence;
    struct stack *stack; /* of a sample */
    struct wait *wait;
    const char *unsampled; /* of an exec: why time in the old image may lack samples */
};

struct axis {
    GArray *marks;   /* by time; NULL until there is one */
    unsigned placed; /* how many of them have a position */
    unsigned passed; /* how many have their place at or before the last position asked about */
};

enum reach {
    REACH_GENEROUS, /* gaps are chance: a mark may stand for a few periods */
    REACH_STRICT,   /* a gap means that the sampler could not fire: one period a mark */
};

struct share {
    const struct mark *mark; /* NULL if none is near enough */
    uint64_t until;          /* the answer holds up to this position */
    bool is_sparse;          /* the mark stands in for others that were missed */
    bool is_held_back;       /* there is no mark, since none could be made */
    bool precedes_runtime;   /* nor could one be made yet */
    const char *unsampled;   /* the reason for having none, if the image has since been replaced */
};

void axis_deinit(struct axis *axis);

/* Takes over the caller's references. */
void axis_add(struct axis *axis, struct mark mark);

/* Of the marks that have no position yet. */
void axis_drop_since(struct axis *axis, uint64_t time);

/* The first mark that has no position yet, or NULL. axis_place() gives it one. */
const struct mark *axis_unplaced(const struct axis *axis);
void axis_place(struct axis *axis, uint64_t position);

/* Whether a mark that is no fence has a position. */
bool axis_has_observations(const struct axis *axis);

/* How much time the marks stand for, from `from` to before `to`. */
uint64_t axis_coverage(const struct axis *axis, uint64_t from, uint64_t to);

/* Positions must not go back. */
struct share axis_share(struct axis *axis, uint64_t position, enum reach reach);

/* Drops the marks that no position from here on can belong to. */
void axis_trim(struct axis *axis, uint64_t position);
