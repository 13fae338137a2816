#include "record/perf/ring.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "record/perf/wakings.h"

/* With less room than this, the small records are lost too, and not only the samples. */
#define FULL_RING_MARGIN 512
#define CACHE_LINE 64
/* The processor fetches the rest by itself, once it sees the order of the reads. */
#define PREFETCHED_BYTES 2048

bool perf_ring_init(struct perf_ring *ring, int descriptor, int cpu, size_t size)
{
    uint8_t *memory =
        mmap(NULL, getpagesize() + size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    if (memory == MAP_FAILED)
        return false;
    *ring = (struct perf_ring){
        .cpu = cpu,
        .descriptor = descriptor,
        .page = (void *)memory,
        .data = memory + getpagesize(),
        .size = size,
        .next_time = TIME_NEVER,
        .previous_sample = clock_now(),
    };
    return true;
}

void perf_ring_deinit(struct perf_ring *ring)
{
    g_queue_clear_full(&ring->early_stacks, (GDestroyNotify)early_stack_destroy);
    munmap(ring->page, getpagesize() + ring->size);
    close(ring->descriptor);
}

static const void *bytes_at(const struct perf_ring *ring, uint64_t position)
{
    return ring->data + (position & (ring->size - 1));
}

static const struct perf_event_header *record_at(const struct perf_ring *ring, uint64_t position,
                                                 struct record_room *room)
{
    const struct perf_event_header *record = bytes_at(ring, position);
    size_t before_end = ring->data + ring->size - (const uint8_t *)record;
    if (record->size <= before_end)
        return record;
    memcpy(mempcpy(room, record, before_end), ring->data, record->size - before_end);
    return (const void *)room;
}

static uint64_t time_at(const struct perf_ring *ring, uint64_t position)
{
    size_t offset = perf_record_time_offset(bytes_at(ring, position));
    return *(const uint64_t *)bytes_at(ring, position + offset);
}

/* Another CPU wrote it, and waiting for its lines one by one would take longer than unwinding. */
static void prefetch_like(const struct perf_ring *ring, uint64_t position, size_t size)
{
    if (position + size > ring->head)
        return;
    __builtin_prefetch(bytes_at(ring, position + size - sizeof(uint64_t)));
    for (size_t at = 0; at < MIN(size, PREFETCHED_BYTES); at += CACHE_LINE)
        __builtin_prefetch(bytes_at(ring, position + at));
}

static void peek(struct perf_ring *ring)
{
    ring->next_time = ring->tail == ring->head ? TIME_NEVER : time_at(ring, ring->tail);
}

/* Returns the kernel's position, and notes whether it is stuck there, given this tail. */
static uint64_t read_head(struct perf_ring *ring, uint64_t tail)
{
    /* Pairs with the kernel's barrier between writing a record and moving the head. */
    uint64_t head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
    if (!ring->full_at && head - tail > ring->size - FULL_RING_MARGIN)
        ring->full_at = head;
    return head;
}

static void give_back_room(struct perf_ring *ring)
{
    uint64_t old_tail = ring->page->data_tail;
    read_head(ring, old_tail);
    /* Pairs with the kernel's read of the tail before it overwrites a record. */
    __atomic_store_n(&ring->page->data_tail, ring->tail, __ATOMIC_RELEASE);
    /* It may have filled up in between, if the recorder lost its CPU there. */
    read_head(ring, old_tail);
}

void perf_ring_collect(struct perf_ring *ring)
{
    ring->head = read_head(ring, ring->page->data_tail);
    peek(ring);
}

void perf_ring_unwind_early(struct perf_ring *ring, const struct early_unwinder *unwinder)
{
    struct record_room room;
    uint64_t position = MAX(ring->tail, ring->unwound_until);
    while (position < ring->head) {
        const struct perf_event_header *record = record_at(ring, position, &room);
        position += record->size;
        if (record->type != PERF_RECORD_SAMPLE || perf_record_is_waking(record))
            continue;
        prefetch_like(ring, position, record->size);
        struct perf_sample sample;
        perf_sample_decode(record, &sample);
        g_queue_push_tail(&ring->early_stacks,
                          unwinder->unwind(unwinder->context, sample.pid, &sample.snapshot));
    }
    ring->unwound_until = position;
}

static void deliver_sample(struct perf_ring *ring, const struct perf_event_header *record,
                           const struct delivery *delivery)
{
    bool is_unwound = ring->tail < ring->unwound_until;
    if (!is_unwound)
        prefetch_like(ring, ring->tail + record->size, record->size);
    struct perf_sample sample;
    perf_sample_decode(record, &sample);
    struct early_stack *early = is_unwound ? g_queue_pop_head(&ring->early_stacks) : NULL;
    sample.snapshot.early = early;
    ring->previous_sample = sample.snapshot.time;
    event_emit(delivery->sink,
               &(struct event){EVENT_SAMPLE, ORIGIN_PERF, sample.snapshot.time, sample.pid,
                               sample.tid, .sample = {&sample.snapshot, sample.period, ring->cpu}});
    *delivery->early_stacks_used += early && !early->stack;
    early_stack_destroy(early);
}

bool perf_ring_deliver(struct perf_ring *ring, const struct delivery *delivery)
{
    const struct perf_event_header *record = record_at(ring, ring->tail, delivery->room);
    bool is_waking = perf_record_is_waking(record);
    bool is_sample = record->type == PERF_RECORD_SAMPLE && !is_waking;
    if (is_sample)
        deliver_sample(ring, record, delivery);
    else if (is_waking)
        wakings_decode(delivery->wakings, record, delivery->sink);
    else
        perf_record_decode(record, ring->next_time, ring->cpu, ring->previous_sample,
                           delivery->sink);
    ring->tail += record->size;
    peek(ring);

    bool overflowed = ring->tail == ring->full_at;
    if (overflowed || ring->next_time == TIME_NEVER || is_sample)
        give_back_room(ring);
    if (overflowed)
        ring->full_at = 0;
    return overflowed;
}
