/* The rings of all members as one stream of events in time order. */
#pragma once

#include "common/events/queue.h"
#include "record/rings/decoder.h"
#include "record/rings/roster.h"

struct runtime_stream {
    struct decoder decoder;
    struct roster roster;
    struct event_queue *facts; /* all that came in lanes, which are emptied on collection */
    GPtrArray *heap;           /* the marker rings that have a record, earliest first */
    uint64_t delivered_time;
    void *record; /* the copy being decoded */
};

void runtime_stream_init(struct runtime_stream *stream, uint64_t timer_interval);
void runtime_stream_deinit(struct runtime_stream *stream);

/* Of a process that has called, but whose arena did not come or could not be mapped. */
void runtime_stream_add_absence(struct runtime_stream *stream, int32_t pid,
                                const struct absence_message *message, size_t size);

/* The three steps of a source. */
void runtime_stream_collect(struct runtime_stream *stream);
uint64_t runtime_stream_next_time(struct runtime_stream *stream);
void runtime_stream_deliver(struct runtime_stream *stream, uint64_t until,
                            const struct event_sink *sink);
