/*
 * The intervals that a program has begun and not yet ended. An end names only its id, so the
 * beginning must be written again before the chunk that holds it is dropped.
 */
#pragma once

#include "record/history/scribe.h"

/* Holds a small part of the history's budget; beyond that, the oldest are left to their chunks. */
struct open_intervals *open_intervals_create(struct scribe *scribe, struct history *history);
void open_intervals_destroy(struct open_intervals *intervals);

/* Call it just before any marker is written. Schemas must outlive `intervals`. */
void open_intervals_note(struct open_intervals *intervals, const struct thread_info *thread,
                         const struct marker *marker, struct stack *stack);

void open_intervals_restate(struct open_intervals *intervals);

/* Writes the thread's intervals a last time, so that they stay as long as it does. */
void open_intervals_end_thread(struct open_intervals *intervals, const struct thread_info *thread);

void open_intervals_clear(struct open_intervals *intervals);
