/*
 * The kernel's word on who woke whom, which only root can have. Each wake then costs the program
 * about a microsecond, so it is asked for only in a process that is seen to wait past the hooks.
 */
#pragma once

#include "record/perf/ring.h"

struct wakings *wakings_create(void);
void wakings_destroy(struct wakings *wakings);

/* Takes the events that have passed the stages. The kernel's records go to the rings. */
void wakings_accept(struct wakings *wakings, const struct event *event,
                    const struct perf_ring *rings, unsigned ring_count);

void wakings_stop(struct wakings *wakings);

/* Such a sample stands for one occurrence, and any other for many nanoseconds. */
static inline bool perf_record_is_waking(const struct perf_event_header *record)
{
    return record->type == PERF_RECORD_SAMPLE && ((const uint64_t *)(record + 1))[2] == 1;
}

void wakings_decode(struct wakings *wakings, const struct perf_event_header *record,
                    const struct event_sink *sink);
