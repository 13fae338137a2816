/* A source made of copies of events, which may be added in any order. */
#pragma once

#include "common/events/source.h"

struct event_queue *event_queue_create(void);
void event_queue_destroy(struct event_queue *queue);

/*
 * Copies the event and all that it points to. Markers cannot be queued. Events of equal time keep
 * the order in which they were added. It may be called while the queue delivers.
 */
void event_queue_add(void *queue, const struct event *event);

struct source *event_queue_source(struct event_queue *queue);

/* Hands on all of them in order, and keeps them. */
void event_queue_visit(struct event_queue *queue, const struct event_sink *sink);
