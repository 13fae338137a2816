/* Turns private copies of the runtime's records into events. */
#pragma once

#include <string.h>

#include "common/events/event.h"
#include "common/wire/messages.h"
#include "common/wire/records.h"
#include "record/rings/attempts.h"
#include "record/rings/clock.h"
#include "record/rings/member.h"

#define PID_LIMIT (1 << 22)

struct decoder {
    struct tick_clock clock;
    uint64_t timer_interval;
    uint64_t timer_period; /* as it really fires */
    bool has_schedstat;
    uint8_t *announced;   /* a bit for each pid whose birth was told, until it is reaped */
    GHashTable *schemas;  /* by content; see schemas.h */
    GHashTable *eventfds; /* from the numbers that processes have made up to the kernel's */
    struct attempts *attempts;
};

/* Both return false for a record that makes no sense. */

/* A record from a lane. Its events may be dated earlier than the record. */
bool decode_fact(struct decoder *decoder, struct member *member, const struct record_header *record,
                 const struct event_sink *sink);

/* A record from a marker ring, whose event is to be dated `time`. */
bool decode_marker(struct decoder *decoder, struct member *member,
                   const struct record_header *record, uint64_t time,
                   const struct event_sink *sink);

/* A record about memory. `event` has its time and ids. */
bool decode_memory(const struct record_header *record, struct event event,
                   const struct event_sink *sink);

/* The same for a record about files. */
bool decode_file(const struct decoder *decoder, const struct record_header *record,
                 struct event event, const struct event_sink *sink);

/* A caller that has not become a member. `size` may cover no more than the join message. */
void decode_absence(struct decoder *decoder, int32_t pid, const struct absence_message *message,
                    size_t size, const struct event_sink *sink);

/* What a ring of tallies has gained since the last call, dated `since` or by its first use. */
void read_tallies(const struct decoder *decoder, struct member_ring *ring, uint64_t since,
                  const struct event_sink *sink);

/* The unread part of a record. A take that does not fit gives NULL. */
struct record_cursor {
    const char *at, *end;
};

static inline struct record_cursor record_cursor(const struct record_header *record)
{
    return (struct record_cursor){(const char *)record, (const char *)record + record_size(record)};
}

static inline const void *record_take(struct record_cursor *cursor, size_t size)
{
    if (size > (size_t)(cursor->end - cursor->at))
        return NULL;
    cursor->at += size;
    return cursor->at - size;
}

static inline const char *record_take_string(struct record_cursor *cursor, size_t max_length)
{
    size_t length = strnlen(cursor->at, cursor->end - cursor->at);
    return length <= max_length ? record_take(cursor, length + 1) : NULL;
}

/* Of a thread that read them itself. gVisor, which has no schedstat, counts no sleeps either. */
static inline struct event_accounting decoder_totals(const struct decoder *decoder,
                                                     uint64_t run_time, uint64_t sleeps)
{
    _Static_assert(WIRE_UNKNOWN == ACCOUNTING_UNKNOWN, "passed on as it is");
    return (struct event_accounting){run_time, ACCOUNTING_UNKNOWN,
                                     decoder->has_schedstat ? sleeps : ACCOUNTING_UNKNOWN,
                                     RUN_STATE_ON_CPU, -1};
}

/* For decode_fact(), which gives the event its time and ids. The first leaves emitting it to that.
 */
bool decode_touch(const struct decoder *decoder, struct member *member, struct record_cursor cursor,
                  struct event *event);
bool decode_call(const struct decoder *decoder, struct member *member, struct record_cursor cursor,
                 struct event *event, const struct event_sink *sink);

/* Takes the bytes that follow `stack`. */
static inline bool record_take_snapshot(struct record_cursor *cursor,
                                        const struct wire_stack *stack, struct snapshot *snapshot)
{
    if (stack->notes_size > stack->size || stack->notes_size > WIRE_MAX_NOTES)
        return false;
    size_t size = stack->size - stack->notes_size;
    *snapshot = (struct snapshot){
        .architecture = ARCHITECTURE_NATIVE,
        .pc = stack->pc,
        .sp = stack->sp,
        .known_registers = stack->known_registers,
        .bytes_address = stack->bytes_address,
        .bytes = record_take(cursor, size),
        .size = size,
        .script_notes_size = stack->notes_size,
        .script_notes_kind = stack->notes_kind,
    };
    snapshot->script_notes = record_take(cursor, stack->notes_size);
    memcpy(snapshot->registers, stack->registers, sizeof snapshot->registers);
    return snapshot->bytes && snapshot->script_notes;
}

/* Takes a wire_capture and its bytes. The snapshot's time is left to the caller. */
static inline const struct wire_capture *record_take_capture(struct record_cursor *cursor,
                                                             struct snapshot *snapshot)
{
    const struct wire_capture *capture = record_take(cursor, sizeof *capture);
    if (!capture || !memchr(capture->thread_name, '\0', sizeof capture->thread_name) ||
        !record_take_snapshot(cursor, &capture->stack, snapshot))
        return NULL;
    snapshot->starts_in_library = true;
    return capture;
}
