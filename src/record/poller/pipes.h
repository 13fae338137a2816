/* Which recorded process holds the other end of a pipe. */
#pragma once

#include <glib.h>

#include "common/events/wait_object.h"

struct pipe_ends {
    GHashTable *holders; /* by inode and direction; NULL before the first search */
    uint64_t searched_at, next_search;
};

void pipe_ends_deinit(struct pipe_ends *ends);

/*
 * Searches the processes that are the table's keys, unless it has since `since`. Returns the pid,
 * 0 if there is not exactly one, or -1 if a search cannot be afforded yet.
 */
int32_t pipe_ends_find_other(struct pipe_ends *ends, GHashTable *processes,
                             const struct wait_object *pipe, uint64_t since);
