/* A process's mappings, as /proc lists them now. */
#pragma once

#include "common/events/event.h"

/* Emits an EVENT_MAP with the given time for each executable mapping, if they may be read. */
void maps_emit(int32_t pid, int32_t tid, uint64_t time, const struct event_sink *sink);

/* Whether the memory at this address may be shared with other processes. */
bool maps_is_shared(int32_t pid, int32_t tid, uint64_t address);

enum arena_sight {
    ARENA_IS_MAPPED,
    ARENA_IS_ABSENT,
    ARENA_IS_UNSEEN, /* the mappings cannot all be read */
};

/* Whether the process shares memory with this recorder. */
enum arena_sight maps_find_arena(int32_t pid);
