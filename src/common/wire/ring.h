/*
 * A ring of records in shared memory, with one writer at a time and one reader. A record is never
 * split: one that does not fit at the end goes to the front, behind a wrap mark. Each side keeps
 * its own position and size in private memory and checks what the other publishes, so nothing
 * written over the ring can send either side out of bounds.
 *
 * A writer that finds all its records read begins a new lap at the front, with all the room. So a
 * ring that is seldom written to keeps to its first pages, and does not grow for hours.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define RECORD_ALIGNMENT 8u
#define RECORD_WRAP 0
/* Set in the head and the tail on every other lap. */
#define RING_ODD_LAP (1u << 31)
/* ring_has_room() sends the writer to look at the tail once in this many bytes. */
#define RING_STRIDE (16u << 10)

struct record_header {
    uint16_t type;
    uint16_t words; /* the whole record's size, in units of RECORD_ALIGNMENT */
    int32_t tid;
    uint64_t ticks;
};

struct ring {
    _Alignas(64) _Atomic uint32_t head; /* where the published records end */
    _Alignas(64) _Atomic uint32_t tail; /* where the unread records start */
    _Alignas(64) uint8_t data[];
};

_Static_assert(sizeof(struct record_header) == 16, "wire layout");
_Static_assert(sizeof(struct ring) == 128, "wire layout");

static inline size_t record_round(size_t size)
{
    return (size + RECORD_ALIGNMENT - 1) & ~(size_t)(RECORD_ALIGNMENT - 1);
}

/* A zeroed writer has no room, by ring_has_room(). */
struct ring_writer {
    struct ring *ring;
    uint32_t capacity;
    uint32_t head;
    uint32_t limit; /* the bytes from head to here are known to be free */
    uint32_t lap;   /* 0 or RING_ODD_LAP */
};

static inline bool ring_has_room(const struct ring_writer *writer, size_t size)
{
    return writer->head + size <= writer->limit;
}

static inline void *ring_next_record(const struct ring_writer *writer)
{
    return writer->ring->data + writer->head;
}

/* Whether `size` bytes fit between the head and `end`. */
static inline bool ring_find_room(struct ring_writer *writer, size_t size, uint32_t end)
{
    /* One word stays free: for the wrap mark, and so that a full ring does not look empty. */
    size_t free_to = end - RECORD_ALIGNMENT, look_at = writer->head + size + RING_STRIDE;
    writer->limit = free_to < look_at ? free_to : look_at;
    return ring_has_room(writer, size);
}

/*
 * Room for `size` bytes, a multiple of the alignment, or NULL. Committing is optional. A writer in
 * a hurry may do without this call for as long as ring_has_room().
 */
static inline void *ring_reserve(struct ring_writer *writer, size_t size)
{
    /* Pairs with the store in ring_release(): the reader is done with what lies before. */
    uint32_t tail = atomic_load_explicit(&writer->ring->tail, memory_order_acquire) ^ writer->lap;
    if (tail & RING_ODD_LAP) /* the reader has yet to see this lap */
        tail = 0;
    if (tail >= writer->capacity || tail % RECORD_ALIGNMENT)
        return NULL;
    if (tail && tail == writer->head) {
        writer->lap ^= RING_ODD_LAP;
        writer->head = tail = 0;
    }
    if (ring_find_room(writer, size, tail > writer->head ? tail : writer->capacity))
        return ring_next_record(writer);
    if (tail > writer->head || size >= tail)
        return NULL;
    *(uint16_t *)ring_next_record(writer) = RECORD_WRAP;
    writer->head = 0;
    ring_find_room(writer, size, tail);
    return ring_next_record(writer);
}

/* Publishes the reserved record, which may be smaller than what was reserved. */
static inline void ring_commit(struct ring_writer *writer, uint16_t type, size_t size, int32_t tid,
                               uint64_t ticks)
{
    size = record_round(size);
    struct ring *ring = writer->ring;
    uint32_t start = writer->head;
    *(struct record_header *)(ring->data + start) =
        (struct record_header){type, size / RECORD_ALIGNMENT, tid, ticks};
    writer->head = start + size;
    /* Pairs with the load in ring_collect(). */
    atomic_store_explicit(&ring->head, writer->head | writer->lap, memory_order_release);
}

struct ring_reader {
    uint32_t capacity;
    uint32_t position, end, lap;
};

enum ring_status {
    RING_RECORD,
    RING_EMPTY,
    RING_CORRUPT, /* whatever was collected has been skipped */
};

/* Takes note of what has been published. False if the ring's head makes no sense. */
bool ring_collect(struct ring_reader *reader, const struct ring *ring);

/* Gives the checked header of the record at reader->position, without moving past it. */
enum ring_status ring_peek(struct ring_reader *reader, const struct ring *ring,
                           struct record_header *header);

static inline size_t record_size(const struct record_header *header)
{
    return (size_t)header->words * RECORD_ALIGNMENT;
}

static inline void ring_advance(struct ring_reader *reader, const struct record_header *header)
{
    reader->position += record_size(header);
}

/* Lets the writer reuse all that has been read. */
static inline void ring_release(const struct ring_reader *reader, struct ring *ring)
{
    /* Pairs with the load in ring_reserve(). */
    atomic_store_explicit(&ring->tail, reader->position | reader->lap, memory_order_release);
}
