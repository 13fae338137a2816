#include "program/runtime/markers.h"

#include <math.h>
#include <string.h>

#include "program/runtime/ids.h"
#include "program/runtime/schemas.h"
#include "program/runtime/thread_life.h"

/* A full ring is followed by a larger one, so a thread's memory follows its rate of markers. */
#define RING_GROWTH 4
#define PREFETCH_DISTANCE 512

_Static_assert(SETAE_MAX_NAME == WIRE_MAX_NAME && SETAE_MAX_TEXT == WIRE_MAX_TEXT &&
                   SETAE_MAX_FIELDS == WIRE_MAX_FIELDS,
               "the documented limits");

static void *make_room(struct thread *thread, struct link *link, size_t size)
{
    struct ring_writer *writer = &thread->writer;
    if (thread->writer_link != link) {
        *writer = (struct ring_writer){0};
        thread->writer_link = link;
    }
    for (;;) {
        void *record = writer->ring ? ring_reserve(writer, size) : NULL;
        /* Every thread may have one unit, which holds a marker with the deepest stack. */
        uint32_t units = writer->ring ? (writer->capacity / ARENA_UNIT + 1) * RING_GROWTH : 1;
        uint32_t bytes = writer->ring ? units * ARENA_UNIT : 0;
        if (record || units > ARENA_GROUP_UNITS ||
            (bytes && link->marker_bytes + bytes > membership.session.ring_budget) ||
            !link_open_ring(link, RING_MARKERS, units, writer))
            return record;
        link->marker_bytes += bytes;
    }
}

/* Keeps the compiler from moving the ring's accesses across the flag that a handler looks at. */
static inline void set_writing(struct thread *thread, bool is_writing)
{
    atomic_signal_fence(memory_order_seq_cst);
    thread->is_writing = is_writing;
    atomic_signal_fence(memory_order_seq_cst);
}

/* Holds the calling thread's ring, if it has room for `size` bytes as it is. */
static inline bool begin_quickly(struct thread *thread, size_t size)
{
    if (__builtin_expect(!thread || thread->is_writing, false))
        return false;
    set_writing(thread, true);
    const struct link *link = atomic_load_explicit(&membership.link, memory_order_relaxed);
    if (__builtin_expect(ring_has_room(&thread->writer, size) && thread->writer_link == link, true))
        return true;
    set_writing(thread, false);
    return false;
}

/* The calling thread, with room for `size` bytes at its next record; or NULL, counting a drop. */
static struct thread *begin(size_t size)
{
    size = record_round(size);
    if (begin_quickly(thread_locals.thread, size))
        return thread_locals.thread;
    struct link *link = link_current();
    struct thread *thread = link ? thread_self() : NULL;
    if (thread && !thread->is_writing) {
        set_writing(thread, true);
        if (make_room(thread, link, size))
            return thread;
        set_writing(thread, false);
    }
    link_count_drop(DROP_MARKER);
    return NULL;
}

static inline void commit(struct thread *thread, enum record_type type, size_t size, uint64_t ticks)
{
    /* The recorder read these lines last, and fetching them back is most of a marker's cost. */
    __builtin_prefetch((char *)ring_next_record(&thread->writer) + PREFETCH_DISTANCE, 1);
    ring_commit(&thread->writer, type, size,
                atomic_load_explicit(&thread->tid, memory_order_relaxed), ticks);
    set_writing(thread, false);
}

/* Names are short, and a call of memcpy() would cost more than the copy. */
static inline void copy_name(char *to, const char *name, size_t length)
{
    if (length >= 8) {
        for (size_t at = 0; at + 8 < length; at += 8)
            memcpy(to + at, name + at, 8);
        memcpy(to + length - 8, name + length - 8, 8);
    } else if (length >= 4) {
        memcpy(to, name, 4);
        memcpy(to + length - 4, name + length - 4, 4);
    } else if (length) {
        to[0] = name[0];
        to[length / 2] = name[length / 2];
        to[length - 1] = name[length - 1];
    }
    to[length] = '\0';
}

/* A span if `start` is set, and otherwise an instant. */
static inline size_t plain_size(size_t length, const uint64_t *start)
{
    return record_round((start ? sizeof(struct record_span) : sizeof(struct record_text)) + length +
                        1);
}

static inline void write_plain(struct thread *thread, const char *name, size_t length,
                               const uint64_t *start, uint64_t ticks)
{
    void *record = ring_next_record(&thread->writer);
    if (start)
        ((struct record_span *)record)->start_ticks = *start;
    copy_name(start ? ((struct record_span *)record)->name : ((struct record_text *)record)->text,
              name, length);
    commit(thread, start ? RECORD_PLAIN_SPAN : RECORD_PLAIN_MARK, plain_size(length, start), ticks);
}

static __attribute__((noinline)) void emit_plain_slowly(const char *name, size_t length,
                                                        bool is_span, uint64_t start)
{
    length = smaller(length, WIRE_MAX_NAME);
    uint64_t ticks = link_ticks();
    struct thread *thread = begin(plain_size(length, &start));
    if (thread)
        write_plain(thread, name, length, is_span ? &start : NULL, ticks);
}

/* Calls nothing unless it gives up, and so has no registers to save. */
static inline __attribute__((always_inline)) void emit_plain(const char *name, size_t length,
                                                             const uint64_t *start)
{
    struct thread *thread = thread_locals.thread;
    if (length <= WIRE_MAX_NAME &&
        atomic_load_explicit(&membership.uses_counter, memory_order_relaxed) &&
        begin_quickly(thread, plain_size(length, start)))
        write_plain(thread, name, length, start, cpu_counter());
    else
        emit_plain_slowly(name, length, start, start ? *start : 0);
}

void markers_plain_mark(const char *name, size_t length)
{
    emit_plain(name, length, NULL);
}

uint64_t markers_plain_span_begin(void)
{
    return link_ticks();
}

void markers_plain_span_end(const char *name, size_t length, uint64_t start)
{
    emit_plain(name, length, &start);
}

void markers_count(const char *name, enum setae_format unit, double value, bool is_absolute)
{
    if (!name || !isfinite(value) || !link_gate_is_open())
        return;
    struct thread *thread = begin(sizeof(struct record_counter) + WIRE_MAX_NAME + 1);
    if (!thread)
        return;
    struct record_counter *record = ring_next_record(&thread->writer);
    record->value = value;
    record->is_absolute = is_absolute;
    record->counts_bytes = unit == SETAE_BYTES;
    char *end = copy_text(record->name, name, WIRE_MAX_NAME);
    commit(thread, RECORD_COUNTER, end - (char *)record, link_ticks());
}

static int32_t id_or_zero(int64_t id)
{
    return id > 0 && id <= INT32_MAX ? id : 0;
}

/* Writes all but the stack, and returns the end. */
static char *write_marker(struct record_marker *record, const struct setae_marker *marker,
                          unsigned field_count)
{
    const struct setae_value *values = field_count ? marker->fields->values : NULL;
    unsigned number_fields = 0, string_fields = 0;
    double *number = (double *)(record + 1);
    for (unsigned i = 0; i < field_count; i++) {
        if (values[i].text_ == SETAE_IS_NUMBER_) {
            *number++ = values[i].number_;
            number_fields |= 1u << i;
        } else if (values[i].text_) {
            string_fields |= 1u << i;
        }
    }
    record->start = marker->start;
    record->end = marker->end;
    record->flow = marker->ends_flow ? marker->ends_flow : marker->flow;
    record->ends_flow = marker->ends_flow != 0;
    record->target_tid = id_or_zero(marker->thread);
    record->peer_pid = id_or_zero(marker->peer);
    record->number_fields = number_fields;
    record->string_fields = string_fields;
    record->phase = marker->phase;
    record->has_stack = marker->stack != NULL;

    char *at = copy_text((char *)number, marker->name, WIRE_MAX_NAME);
    at = copy_text(at, marker->category, WIRE_MAX_NAME);
    at = copy_text(at, marker->color, WIRE_MAX_NAME);
    at = copy_text(at, marker->text, WIRE_MAX_TEXT);
    for (; string_fields; string_fields &= string_fields - 1)
        at = copy_text(at, values[__builtin_ctz(string_fields)].text_, WIRE_MAX_TEXT);
    return at;
}

static size_t stack_room(const struct setae_marker *marker, const caller_state *caller)
{
    if (marker->stack != SETAE_HERE)
        return marker->stack ? marker->stack->capture.stack.size : 0;
    const struct thread *thread = thread_self();
    return thread ? stack_copy_size(thread, caller->sp) : 0;
}

uint64_t markers_emit(const struct setae_marker *marker, const caller_state *caller)
{
    const struct link *link = link_current();
    /* An interval that was begun is ended even in a pause. */
    if (!link || marker->phase > SETAE_PHASE_RECEIVE ||
        (!link_gate_is_open() && marker->phase != SETAE_PHASE_END))
        return 0;
    const setae_schema *schema = marker->fields ? marker->fields->schema : NULL;
    uint32_t schema_number = schema ? schema_declare(schema, link) : 0;
    unsigned field_count = schema_number ? schema_field_count(schema) : 0;
    size_t stack_size = stack_room(marker, caller);
    struct thread *thread = begin(sizeof(struct record_marker) + 3 * (WIRE_MAX_NAME + 1) +
                                  (1 + field_count) * (WIRE_MAX_TEXT + 1) + RECORD_ALIGNMENT +
                                  sizeof(struct wire_capture) + stack_size);
    if (!thread)
        return 0;

    bool begins = marker->phase == SETAE_PHASE_BEGIN;
    uint64_t id = begins && !marker->id ? ids_next() : marker->id;
    struct record_marker *record = ring_next_record(&thread->writer);
    record->pair_id = id;
    record->schema = schema_number;
    size_t size = record_round(write_marker(record, marker, field_count) - (char *)record);
    void *capture = (char *)record + size;
    if (marker->stack == SETAE_HERE) {
        size += capture_write(thread, caller, capture, stack_size);
    } else if (marker->stack) {
        cpu_copy(capture, marker->stack, sizeof *marker->stack + stack_size);
        size += sizeof *marker->stack + stack_size;
    }
    commit(thread, RECORD_MARKER, size, link_ticks());
    return begins ? id : 0;
}
