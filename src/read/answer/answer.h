/*
 * Where a profile's time went, worked out once. The text, the JSON and the page only word this.
 *
 * A new section is a file in this folder that gives typed rows, a member here, a line in each of
 * answer_create() and answer_destroy(), and a function in each renderer.
 */
#pragma once

#include "read/answer/advice.h"
#include "read/answer/functions.h"
#include "read/answer/gaps.h"
#include "read/answer/markers.h"
#include "read/answer/memory.h"
#include "read/answer/path_parties.h"
#include "read/answer/path_steps.h"
#include "read/answer/ranks.h"
#include "read/answer/stalls.h"
#include "read/answer/tasks.h"
#include "read/profile/files.h"
#include "read/profile/targets.h"

/* What is costly, and so is left empty for a renderer that does not show it. */
enum answer_extras {
    WITH_TOTALS =
        1 << 0, /* tasks, functions, libraries, stalls, ranks and why stacks are missing */
    WITH_MARKERS = 1 << 1,
    WITH_PATH_STEPS = 1 << 2,
};

/* Why much of the time has no stack. */
struct missing_stacks {
    const char *reason; /* the name of its frame; NULL if too little is missing to matter */
    bool is_running;
};

typedef struct answer {
    const struct profile *profile;
    double *weights; /* by stack */
    struct attribution attribution;
    GArray *labels; /* struct process_label */
    struct targets targets;

    struct tasks tasks;
    struct advice advice;
    struct path_parties path;
    GArray *path_steps;
    GArray *functions, *libraries;
    double running; /* of all functions */
    struct waiting waiting;
    GArray *stalls, *gaps, *ranks, *markers;
    struct memory_use memory;
    struct file_study files;
    struct coverage coverage;
    struct missing_stacks missing;
} Answer;

/* It refers to the profile, which must outlive it. */
struct answer *answer_create(const struct profile *profile, unsigned extras);
void answer_destroy(struct answer *answer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Answer, answer_destroy)
