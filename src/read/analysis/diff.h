/* What got slower or faster between two runs. Functions are matched by name and library. */
#pragma once

#include <stdio.h>

#include "read/formats/output.h"
#include "read/profile/profile.h"

enum side {
    BEFORE,
    AFTER,
    SIDE_COUNT
};

struct function_change {
    const char *name, *library; /* they belong to the profiles */
    double self[SIDE_COUNT], total[SIDE_COUNT];
};

typedef struct diff {
    double wall[SIDE_COUNT], cpu[SIDE_COUNT], waiting[SIDE_COUNT];
    /* struct function_change, by the size of the change. A wait is its caller's own time. */
    GArray *running, *waits;
} Diff;

struct diff diff_create(const struct profile *before, const struct profile *after);
void diff_clear(struct diff *diff);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Diff, diff_clear)

/* NULL, or a newly allocated line on the wall or CPU time that grew by more than `share`. */
char *diff_regression(const struct diff *diff, double share);

void diff_print(const struct diff *diff, size_t limit, FILE *out);
void diff_write_json(const struct diff *diff, struct output *output);
