/* A process's code, as /proc lists it now. */
#pragma once

#include "common/events/event.h"

/* Emits an EVENT_MAP with the given time for each executable mapping, if they may be read. */
void maps_emit(int32_t pid, int32_t tid, uint64_t time, const struct event_sink *sink);
