/* The stage that turns changes of counters into levels, and says them again when asked to. */
#pragma once

#include "common/events/event.h"

/* The program's counters may take `room` bytes to say again. Further names are dropped. */
struct counters *counters_create(uint64_t room, struct event_sink next);
void counters_destroy(struct counters *counters);
void counters_accept(void *counters, const struct event *event);
