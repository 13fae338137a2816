/* A stream of events in time order, and the merging of several into one. */
#pragma once

#include "common/events/event.h"

struct source {
    /* Takes note of what has arrived so far. May be NULL. */
    void (*collect)(struct source *source);
    /* The time of the next collected event, or TIME_NEVER. */
    uint64_t (*next_time)(struct source *source);
    /* Delivers every collected event with a time up to and including `until`. */
    void (*deliver)(struct source *source, uint64_t until, const struct event_sink *sink);
};

/*
 * Delivers the sources' events up to `until` in time order. Read the clock for `until` before the
 * call: then whatever caused a delivered event has been collected too.
 */
void sources_merge(struct source *const *sources, size_t count, uint64_t until,
                   const struct event_sink *sink);
