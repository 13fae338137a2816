#include "record/rings/stream.h"

#include "common/base/clock.h"
#include "common/base/keys.h"
#include "record/rings/schemas.h"

/* A writer that is far ahead gets its room back in steps of this many records. */
#define RELEASE_BATCH 1024

void runtime_stream_init(struct runtime_stream *stream, uint64_t timer_interval)
{
    *stream = (struct runtime_stream){
        .decoder = {.timer_interval = timer_interval,
                    .timer_period = clock_timer_period(timer_interval),
                    .has_schedstat = g_file_test("/proc/self/schedstat", G_FILE_TEST_EXISTS),
                    .schemas = schemas_create(),
                    .attempts = attempts_create(),
                    .eventfds = g_hash_table_new(key_hash, NULL)},
        .facts = event_queue_create(),
        .heap = g_ptr_array_new(),
        .record = g_malloc(WIRE_MAX_RECORD),
    };
    stream->decoder.announced = g_malloc0(PID_LIMIT / 8);
    roster_init(&stream->roster);
    tick_clock_init(&stream->decoder.clock);
}

void runtime_stream_deinit(struct runtime_stream *stream)
{
    g_ptr_array_unref(stream->heap);
    roster_deinit(&stream->roster);
    attempts_destroy(stream->decoder.attempts);
    g_hash_table_unref(stream->decoder.eventfds);
    g_free(stream->decoder.announced);
    g_hash_table_unref(stream->decoder.schemas);
    event_queue_destroy(stream->facts);
    g_free(stream->record);
}

void runtime_stream_add_absence(struct runtime_stream *stream, int32_t pid,
                                const struct absence_message *message, size_t size)
{
    tick_clock_update(&stream->decoder.clock);
    decode_absence(&stream->decoder, pid, message, size,
                   &(struct event_sink){event_queue_add, stream->facts});
}

static uint64_t heap_time(const GPtrArray *heap, unsigned index)
{
    return index < heap->len ? ((struct member_ring *)heap->pdata[index])->next_time : TIME_NEVER;
}

static void sift_down(GPtrArray *heap, unsigned index)
{
    for (;;) {
        unsigned child = 2 * index + 1;
        child += heap_time(heap, child + 1) < heap_time(heap, child);
        if (heap_time(heap, child) >= heap_time(heap, index))
            return;
        void *parent = heap->pdata[index];
        heap->pdata[index] = heap->pdata[child];
        heap->pdata[child] = parent;
        index = child;
    }
}

static bool look_ahead(struct runtime_stream *stream, struct member_ring *ring)
{
    if (!member_ring_peek(ring, &ring->next)) {
        ring_release(&ring->reader, member_ring_memory(ring));
        return false;
    }
    ring->next_time = tick_clock_time(&stream->decoder.clock, ring->next.ticks);
    return true;
}

static void drain_lane(struct runtime_stream *stream, struct member_ring *lane)
{
    struct event_sink sink = {event_queue_add, stream->facts};
    struct record_header header;
    while (member_ring_peek(lane, &header)) {
        member_ring_take(lane, &header, stream->record);
        if (!decode_fact(&stream->decoder, lane->member, stream->record, &sink))
            lane->member->corrupt_records++;
    }
    ring_release(&lane->reader, member_ring_memory(lane));
}

static void report_loss(struct runtime_stream *stream, const struct member *member,
                        enum loss_kind kind, uint64_t count, uint64_t since)
{
    if (count == 0)
        return;
    struct event event = {
        .type = EVENT_LOST,
        .origin = ORIGIN_RUNTIME,
        .time = since,
        .pid = member->pid,
        .tid = member->pid,
        .lost = {kind, count, MIN(since, stream->delivered_time)},
    };
    event_queue_add(stream->facts, &event);
}

static void report_losses(struct runtime_stream *stream, struct member *member, uint64_t since)
{
    static const enum loss_kind kinds[DROP_KIND_COUNT] = {
        [DROP_SAMPLE] = LOSS_TIMER_SAMPLES, [DROP_MARKER] = LOSS_MARKERS,
        [DROP_FACT] = LOSS_KERNEL_RECORDS,  [DROP_CALL] = LOSS_CALLS,
        [DROP_TOUCH] = LOSS_TOUCHES,
    };
    for (int drop = 0; drop < DROP_KIND_COUNT; drop++) {
        uint32_t total = member_count_drops(member, drop);
        report_loss(stream, member, kinds[drop], total - member->dropped[drop], since);
        member->dropped[drop] = total;
    }
    report_loss(stream, member, LOSS_CORRUPT_RECORDS,
                member->corrupt_records + stream->roster.unsound_rings, since);
    member->corrupt_records = stream->roster.unsound_rings = 0;
}

static void read_member(struct runtime_stream *stream, struct member *member, uint64_t since)
{
    for (unsigned i = 0; i < member->rings->len; i++) {
        struct member_ring *ring = member->rings->pdata[i];
        if (ring->kind == RING_TALLIES)
            read_tallies(&stream->decoder, ring, since,
                         &(struct event_sink){event_queue_add, stream->facts});
        if (ring->kind == RING_TALLIES || ring->reader.position == ring->reader.end)
            continue;
        if (ring->kind == RING_LANE)
            drain_lane(stream, ring);
        else if (look_ahead(stream, ring))
            g_ptr_array_add(stream->heap, ring);
    }
}

void runtime_stream_collect(struct runtime_stream *stream)
{
    roster_collect(&stream->roster);
    /* Losses and tallies are dated by the previous reading, so that this round delivers them. */
    uint64_t previous_reading = stream->decoder.clock.latest_time;
    tick_clock_update(&stream->decoder.clock);

    g_ptr_array_set_size(stream->heap, 0);
    for (unsigned i = 0; i < stream->roster.members->len; i++) {
        struct member *member = stream->roster.members->pdata[i];
        read_member(stream, member, previous_reading);
        report_losses(stream, member, previous_reading);
    }
    attempts_settle(stream->decoder.attempts, stream->decoder.clock.latest_time,
                    &(struct event_sink){event_queue_add, stream->facts});
    roster_release(&stream->roster);
    for (unsigned i = stream->heap->len / 2; i-- > 0;)
        sift_down(stream->heap, i);
}

uint64_t runtime_stream_next_time(struct runtime_stream *stream)
{
    struct source *facts = event_queue_source(stream->facts);
    return MIN(facts->next_time(facts), heap_time(stream->heap, 0));
}

/* Delivers the earliest ring's records, for as long as they are the earliest. */
static void deliver_markers(struct runtime_stream *stream, uint64_t until,
                            const struct event_sink *sink)
{
    GPtrArray *heap = stream->heap;
    struct member_ring *ring = heap->pdata[0];
    until = MIN(until, MIN(heap_time(heap, 1), heap_time(heap, 2)));
    bool has_more = true;
    for (int count = 0; has_more && ring->next_time <= until && count < RELEASE_BATCH; count++) {
        /* A thread that was preempted between stamping and publishing arrives late. */
        stream->delivered_time = MAX(stream->delivered_time, ring->next_time);
        member_ring_take(ring, &ring->next, stream->record);
        if (!decode_marker(&stream->decoder, ring->member, stream->record, stream->delivered_time,
                           sink))
            ring->member->corrupt_records++;
        has_more = look_ahead(stream, ring);
    }
    ring_release(&ring->reader, member_ring_memory(ring));
    if (!has_more)
        g_ptr_array_remove_index_fast(heap, 0);
    sift_down(heap, 0);
}

void runtime_stream_deliver(struct runtime_stream *stream, uint64_t until,
                            const struct event_sink *sink)
{
    struct source *facts = event_queue_source(stream->facts);
    for (;;) {
        uint64_t fact_time = facts->next_time(facts), marker_time = heap_time(stream->heap, 0);
        uint64_t time = MIN(fact_time, marker_time);
        if (time > until || time == TIME_NEVER)
            return;
        if (fact_time <= marker_time) {
            stream->delivered_time = MAX(stream->delivered_time, fact_time);
            facts->deliver(facts, fact_time, sink);
        } else {
            deliver_markers(stream, MIN(until, fact_time - 1), sink);
        }
    }
}
