/*
 * The kernel's word on who woke whom, which only root can have. Each wake then costs the program
 * about a microsecond, so it is asked for only in a process that is seen to wait past the hooks.
 */
#pragma once

#include "common/events/task.h"
#include "record/perf/records.h"

struct wakings *wakings_create(void);
void wakings_destroy(struct wakings *wakings);

/* Takes the events that have passed the stages. Returns whether to follow the event's process. */
bool wakings_accept(struct wakings *wakings, const struct event *event);
/* The records go to the ring of that CPU's descriptor. */
void wakings_follow(struct wakings *wakings, const struct process_info *process, int cpu, int ring);

void wakings_stop(struct wakings *wakings);

/* Such a sample stands for one occurrence, and any other for many nanoseconds. */
static inline bool perf_record_is_waking(const struct perf_event_header *record)
{
    return record->type == PERF_RECORD_SAMPLE && ((const uint64_t *)(record + 1))[2] == 1;
}

void wakings_decode(struct wakings *wakings, const struct perf_event_header *record,
                    const struct event_sink *sink);
