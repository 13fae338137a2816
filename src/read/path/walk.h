/*
 * The critical path: the chain of threads that one thread's progress hung on, found by walking
 * back along the graph's edges. A leg is a stretch of it on one thread.
 */
#pragma once

#include "read/profile/profile.h"

/* The path that leads to `thread` at the end of `range`, or at its own end if that is sooner. */
struct path_goal {
    uint32_t thread;
    struct profile_range range;
};

/* The legs of all those paths, as from ranges_by_thread(). */
GPtrArray *path_walk(const struct profile *profile, const struct path_goal *goals, size_t count);

/* The first process's main thread. */
uint32_t path_root_thread(const struct profile *profile);

/* Gives the threads their legs of the path to the root thread's end, in place of any they had. */
void profile_find_path(struct profile *profile);
bool profile_has_path(const struct profile *profile);

/* The viewer hides threads that use little CPU, and the path may well be on one. */
void profile_show_path_threads(struct profile *profile);
