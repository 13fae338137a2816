/* Cutting a profile down to some processes, threads, states and times. */
#pragma once

#include "read/profile/scripts.h"

/*
 * Each list ends with NULL, and is NULL to keep all. A pattern is an id, or a whole name in any
 * case, in which * and ? are wildcards.
 */
typedef struct selection {
    char **processes, **commands, **threads;
    char **markers;  /* only the time inside the intervals of these names */
    size_t slowest;  /* only so many of those intervals; 0 for all */
    bool is_path;    /* only the time on the critical path */
    int32_t path_of; /* the pid or tid to which the path leads; 0 for the first process */
    unsigned states; /* a bit for each thread_state */
    struct profile_range window; /* counted from the profile's start */
    enum frame_kinds frames;
    bool is_for_report; /* which may give the findings of the time outside the window too */
} Selection;

struct selection selection_of_everything(void);
void selection_clear(struct selection *selection); /* frees the lists */
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Selection, selection_clear)

bool selection_is_everything(const struct selection *selection);

/* A new profile with only the tables that it uses. Fails if no thread is left. */
struct profile *profile_select(const struct profile *profile, const struct selection *selection,
                               GError **error);
