/*
 * Asks /proc for what no hook sees: how much of a process's memory is resident where, and whether
 * it has rings through which the kernel moves bytes. That can take long, so a thread does it.
 */
#pragma once

#include "common/events/event.h"

struct census *census_create(bool counts_memory, bool seeks_rings);
void census_destroy(struct census *census);

/* Takes the events that have passed the stages, which say what processes to look at. */
void census_accept(struct census *census, const struct event *event);

/* Looks at one process now. Any thread may call it. */
void census_take(struct census *census, int32_t pid, bool has_regions);

/* Hands on what has been found since the last call. */
void census_deliver(struct census *census, const struct event_sink *sink);
