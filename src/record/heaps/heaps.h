/* The stage that keeps each process's live blocks, so that a free or a restating has the stack. */
#pragma once

#include "common/events/event.h"

/* `room` is how many bytes of the history the live blocks may take; beyond it, blocks are lost. */
struct heaps *heaps_create(uint64_t room, struct event_sink next);
void heaps_destroy(struct heaps *heaps);
void heaps_accept(void *heaps, const struct event *event);
