/* The records in marker rings. */
#include <math.h>

#include "record/rings/decoder.h"
#include "record/rings/ids.h"
#include "record/rings/schemas.h"
#define SETAE_DISABLE /* only its numbers are needed here */
#include "common/wire/public.h"

/* A marker and all that it points to, but for the record. */
struct full_marker {
    struct marker marker;
    struct marker_value values[MARKER_MAX_FIELDS];
    struct snapshot snapshot;
};

static const char *unless_empty(const char *text)
{
    return *text ? text : NULL;
}

static bool set_times(struct marker *marker, const struct record_marker *record, uint64_t now)
{
    static const enum marker_phase phases[] = {
        [SETAE_PHASE_MARK] = MARKER_INSTANT,    [SETAE_PHASE_BEGIN] = MARKER_BEGIN,
        [SETAE_PHASE_END] = MARKER_END,         [SETAE_PHASE_SEND] = MARKER_SEND,
        [SETAE_PHASE_RECEIVE] = MARKER_RECEIVE,
    };
    if (record->phase >= G_N_ELEMENTS(phases))
        return false;
    marker->phase = phases[record->phase];
    marker->end = record->end ? record->end : now;
    marker->start = record->start ? record->start : marker->end;
    marker->end = MAX(marker->start, marker->end);
    if (marker->phase == MARKER_INSTANT && record->start)
        marker->phase = MARKER_INTERVAL;
    return true;
}

static bool take_numbers(struct record_cursor *cursor, unsigned fields, struct marker_value *values)
{
    for (; fields; fields &= fields - 1) {
        const double *number = record_take(cursor, sizeof *number);
        if (!number)
            return false;
        values[__builtin_ctz(fields)] = (struct marker_value){isfinite(*number), *number};
    }
    return true;
}

static bool take_strings(struct record_cursor *cursor, unsigned fields, struct marker_value *values)
{
    for (; fields; fields &= fields - 1) {
        const char *string = record_take_string(cursor, WIRE_MAX_TEXT);
        if (!string)
            return false;
        values[__builtin_ctz(fields)] = (struct marker_value){true, .string = string};
    }
    return true;
}

static bool take_texts(struct record_cursor *cursor, struct marker *marker)
{
    const char *name = record_take_string(cursor, WIRE_MAX_NAME);
    const char *category = record_take_string(cursor, WIRE_MAX_NAME);
    const char *color = record_take_string(cursor, WIRE_MAX_NAME);
    const char *text = record_take_string(cursor, WIRE_MAX_TEXT);
    if (!name || !category || !color || !text)
        return false;
    marker->name = name;
    marker->category = unless_empty(category);
    marker->color = unless_empty(color);
    marker->text = unless_empty(text);
    return true;
}

static bool take_stack(struct record_cursor *cursor, const struct decoder *decoder,
                       struct member *member, struct full_marker *full)
{
    record_take(cursor, (cursor->end - cursor->at) % RECORD_ALIGNMENT);
    const struct wire_capture *capture = record_take_capture(cursor, &full->snapshot);
    if (!capture)
        return false;
    full->snapshot.time = tick_clock_time(&decoder->clock, capture->ticks);
    full->marker.stack = &full->snapshot;
    full->marker.stack_tid = member_thread(member, capture->tid);
    full->marker.stack_thread_name = capture->thread_name;
    return true;
}

static void set_schema(struct full_marker *full, const struct marker_schema *schema)
{
    full->marker.schema = schema;
    full->marker.values = full->values;
    for (uint32_t i = 0; i < schema->field_count; i++) {
        bool wants_string = schema->fields[i].format == FIELD_STRING;
        if (wants_string != (full->values[i].string != NULL))
            full->values[i] = (struct marker_value){0};
    }
}

static bool emit_full_marker(const struct decoder *decoder, struct member *member,
                             struct record_cursor cursor, struct event *event,
                             const struct event_sink *sink)
{
    const struct record_marker *record = record_take(&cursor, sizeof *record);
    if (!record)
        return false;
    struct full_marker full;
    full.marker = (struct marker){
        .target_tid = member_thread(member, record->target_tid),
        .pair_id = record->pair_id,
        .peer_pid = member_shares_ids(member) ? MAX(record->peer_pid, 0) : 0,
        .flow = record->flow,
        .ends_flow = record->ends_flow,
    };
    const struct marker_schema *schema = schemas_find(member, record->schema);
    if (schema)
        memset(full.values, 0, schema->field_count * sizeof *full.values);
    if (!set_times(&full.marker, record, tick_clock_time(&decoder->clock, record->header.ticks)) ||
        !take_numbers(&cursor, record->number_fields, full.values) ||
        !take_texts(&cursor, &full.marker) ||
        !take_strings(&cursor, record->string_fields, full.values) ||
        (record->has_stack && !take_stack(&cursor, decoder, member, &full)))
        return false;
    if (schema)
        set_schema(&full, schema);
    event->marker = &full.marker;
    event_emit(sink, event);
    return true;
}

static bool emit_plain_marker(const struct decoder *decoder, const struct record_header *record,
                              struct event *event, const struct event_sink *sink)
{
    bool is_span = record->type == RECORD_PLAIN_SPAN;
    struct record_cursor cursor = record_cursor(record);
    if (!record_take(&cursor, is_span ? sizeof(struct record_span) : sizeof(struct record_text)))
        return false;
    /* Copied rather than cleared: a string instruction costs more than the rest of this function.
     */
    static const struct marker instant = {.phase = MARKER_INSTANT};
    struct marker marker = instant;
    marker.name = record_take_string(&cursor, WIRE_MAX_NAME);
    if (!marker.name)
        return false;
    marker.start = marker.end = tick_clock_time(&decoder->clock, record->ticks);
    if (is_span) {
        uint64_t start_ticks = ((const struct record_span *)record)->start_ticks;
        marker.phase = MARKER_INTERVAL;
        marker.start = MIN(marker.end, tick_clock_time(&decoder->clock, start_ticks));
    }
    event->marker = &marker;
    event_emit(sink, event);
    return true;
}

static bool emit_counter(struct record_cursor cursor, struct event *event,
                         const struct event_sink *sink)
{
    const struct record_counter *record = record_take(&cursor, sizeof *record);
    const char *name = record_take_string(&cursor, WIRE_MAX_NAME);
    if (!record || !name || !isfinite(record->value))
        return false;
    event->type = EVENT_COUNTER;
    event->counter = (struct counter_change){
        .name = name,
        .unit = record->counts_bytes ? UNIT_BYTES : UNIT_NUMBER,
        .is_absolute = record->is_absolute,
        .share = SHARE_COUNTERS,
        .value = record->value,
    };
    event_emit(sink, event);
    return true;
}

bool decode_marker(struct decoder *decoder, struct member *member,
                   const struct record_header *record, uint64_t time, const struct event_sink *sink)
{
    if (record->tid <= 0)
        return false;
    struct event event;
    event.type = EVENT_MARKER;
    event.origin = ORIGIN_RUNTIME;
    event.time = time;
    event.stack = NULL;
    event.pid = member->pid;
    event.tid = member_thread(member, record->tid);
    if (!event.tid) {
        /* A thread of another pid namespace that ended before its id could be looked up. */
        event.type = EVENT_LOST;
        event.lost = (struct event_lost){LOSS_MARKERS, 1, time};
        event_emit(sink, &event);
        return true;
    }
    switch (record->type) {
    case RECORD_PLAIN_MARK:
    case RECORD_PLAIN_SPAN:
        return emit_plain_marker(decoder, record, &event, sink);
    case RECORD_MARKER:
        return emit_full_marker(decoder, member, record_cursor(record), &event, sink);
    case RECORD_COUNTER:
        return emit_counter(record_cursor(record), &event, sink);
    default:
        return false;
    }
}
