/* Finds the processes that have taken arenas in another's file; see wire/arena.h. */
#pragma once

#include "common/events/event.h"
#include "record/rings/stream.h"

struct guests *guests_create(void);
void guests_destroy(struct guests *guests);

/* Learns from the stages which processes there are. */
void guests_accept(struct guests *guests, const struct event *event);
/* Adds those whose process has been found to the stream. */
void guests_admit(struct guests *guests, struct runtime_stream *stream, enum wire_state state);
