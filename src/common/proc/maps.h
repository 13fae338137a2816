/* A process's mappings, as /proc lists them now. */
#pragma once

#include "common/events/event.h"

/* Emits an EVENT_MAP with the given time for each executable mapping, if they may be read. */
void maps_emit(int32_t pid, int32_t tid, uint64_t time, const struct event_sink *sink);

/* Whether the memory at this address may be shared with other processes. */
bool maps_is_shared(int32_t pid, int32_t tid, uint64_t address);

/* Whether no mapping's line has this text. False if they cannot all be read. */
bool maps_lack(int32_t pid, const char *text);
