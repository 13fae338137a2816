/*
 * The commands of a run as a user thinks of them: one compile is one target, with its shell, its
 * cache, the driver, cc1 and as. What only starts targets, such as make, belongs to none.
 */
#pragma once

#include "read/profile/labels.h"

struct target {
    uint32_t process; /* the outermost: all that it started is in the target */
    uint32_t namer;   /* the process that the others ran for */
    const char *name; /* that one's label */
    bool is_made;     /* it is a compile or a link */
};

struct targets {
    GArray *rows;         /* struct target, in the order of the processes */
    uint32_t *by_process; /* an index into rows, or PROFILE_NONE */
    uint32_t *parents;    /* by process: a smaller index, or PROFILE_NONE */
    bool is_build;        /* several targets are made */
};

/* By process: the one that started it, or PROFILE_NONE. A parent has the smaller index. */
uint32_t *process_parents(const struct profile *profile);

/* The names live as long as `labels`. */
struct targets targets_find(const struct profile *profile, const GArray *labels);
void targets_clear(struct targets *targets);
typedef struct targets Targets;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Targets, targets_clear)

#define target_at(targets, index) (&g_array_index((targets)->rows, struct target, index))

/* NULL for a process that is in none. */
static inline const struct target *process_target(const struct targets *targets, uint32_t process)
{
    uint32_t index = targets->by_process[process];
    return index == PROFILE_NONE ? NULL : target_at(targets, index);
}
