/* What got slower or faster between two sets of runs. Functions are matched by name and library. */
#pragma once

#include "read/answer/grouping.h"

enum side {
    BEFORE,
    AFTER,
    SIDE_COUNT
};

enum figure {
    FIGURE_WALL,
    FIGURE_UNSTARVED, /* wall time, less the critical path's wait for a CPU */
    FIGURE_CPU,
    FIGURE_WAITING,
    FIGURE_STARVED, /* of all threads; a part of the waiting */
    FIGURE_MEMORY,  /* the peak of the largest process, in bytes */
    FIGURE_COUNT,
};

/* Over a side's runs, each figure is a mean without the highest and the lowest fifth. */
struct comparison {
    double values[SIDE_COUNT]; /* NAN if a run cannot give it */
    double noise;              /* a growth that chance gives one time in twenty; NAN for one run */
};

enum diff_table {
    TABLE_RUNNING,
    TABLE_WAITING,   /* a wait is its caller's own time */
    TABLE_ALLOCATED, /* in bytes */
    TABLE_COUNT,
};

struct function_change {
    const char *name, *library;
    double self[SIDE_COUNT], total[SIDE_COUNT]; /* means over the runs */
    double size;                                /* of the change in `self` */
};

/* The targets of one name. A compile is the same one under another compiler. */
struct command_change {
    const char *programs[SIDE_COUNT]; /* NULL for a side on which it did not run */
    const char *detail;               /* may be NULL */
    double count[SIDE_COUNT], time[SIDE_COUNT], cpu[SIDE_COUNT]; /* in all: means over the runs */
    double size;                                                 /* of the change in `time` */
};

/* "cc a.c", or "gcc → clang a.c". Newly allocated. */
char *command_change_name(const struct command_change *change);

typedef struct diff {
    GArray *runs[SIDE_COUNT];
    struct grouping tables[TABLE_COUNT];
    GArray *targets; /* of all runs */
    /* After diff_finish(), these are set, and each table's rows go by the size of the change. */
    struct comparison figures[FIGURE_COUNT];
    GArray *commands; /* struct command_change */
    GPtrArray *warnings;
    char *breakage; /* NULL unless a run crashed, or the runs ended in different ways */
} Diff;

struct diff diff_create(void);
void diff_clear(struct diff *diff);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Diff, diff_clear)

/*
 * `part` is what the filters left of `whole`. With `counts_samples`, its wall time is the time that
 * samples cover, and not that in which a thread was alive. Nothing of the profiles is kept.
 */
void diff_add_run(struct diff *diff, enum side side, const char *path, const struct profile *whole,
                  const struct profile *part, bool counts_samples);
void diff_finish(struct diff *diff);

/* NULL, or a newly allocated line, if the figure grew by more than `share` and than its noise. */
char *diff_regression(const struct diff *diff, enum figure figure, double share);
