#include "common/wire/ring.h"

bool ring_collect(struct ring_reader *reader, const struct ring *ring)
{
    /* Pairs with the store in ring_commit(). */
    uint32_t head = atomic_load_explicit(&ring->head, memory_order_acquire);
    uint32_t lap = head & RING_ODD_LAP, end = head - lap;
    if (end >= reader->capacity || end % RECORD_ALIGNMENT)
        return false;
    if (lap != reader->lap)
        reader->position = 0;
    reader->lap = lap;
    reader->end = end;
    return true;
}

static enum ring_status skip_everything(struct ring_reader *reader)
{
    reader->position = reader->end;
    return RING_CORRUPT;
}

enum ring_status ring_peek(struct ring_reader *reader, const struct ring *ring,
                           struct record_header *header)
{
    if (reader->position > reader->end &&
        *(const volatile uint16_t *)(ring->data + reader->position) == RECORD_WRAP)
        reader->position = 0;
    if (reader->position == reader->end)
        return RING_EMPTY;

    uint32_t bound =
        reader->position < reader->end ? reader->end : reader->capacity - RECORD_ALIGNMENT;
    size_t available = bound - reader->position;
    if (available < sizeof *header)
        return skip_everything(reader);
    /* Volatile, so that what is checked here is what gets used. */
    const volatile struct record_header *shared = (const void *)(ring->data + reader->position);
    *header = (struct record_header){shared->type, shared->words, shared->tid, shared->ticks};
    if (record_size(header) < sizeof *header || record_size(header) > available)
        return skip_everything(reader);
    return RING_RECORD;
}
