#include "program/runtime/safe/draft.h"

#include "program/runtime/safe/shield.h"

/* A lane that is opened because others are full is larger, up to a limit. */
#define LANE_DOUBLINGS 3
#define MOST_FULL_LANES_BYTES (96u << 20)

static void release(struct lane *lane)
{
    atomic_store_explicit(&lane->is_held, false, memory_order_release);
}

void *draft_begin(struct draft *draft, size_t size, enum drop_kind kind)
{
    struct link *link = link_current();
    if (!link)
        return NULL;
    shield_raise();
    size_t full_lanes = 0, full_bytes = 0;
    for (unsigned i = 0; i < LINK_LANES && full_bytes < MOST_FULL_LANES_BYTES; i++) {
        draft->lane = &link->lanes[i];
        /* Pairs with the store in release(). */
        if (atomic_exchange_explicit(&draft->lane->is_held, true, memory_order_acquire))
            continue;
        struct ring_writer *writer = &draft->lane->writer;
        bool is_open =
            writer->ring ||
            link_open_ring(link, RING_LANE, 1u << smaller(full_lanes, LANE_DOUBLINGS), writer);
        void *record = is_open ? ring_reserve(writer, record_round(size)) : NULL;
        if (record)
            return record;
        full_lanes++;
        full_bytes += writer->capacity;
        release(draft->lane);
        if (!is_open)
            break;
    }
    link_count_drop(kind);
    shield_lower();
    return NULL;
}

void draft_commit(struct draft *draft, enum record_type type, size_t size, int32_t tid,
                  uint64_t ticks)
{
    ring_commit(&draft->lane->writer, type, size, tid, ticks);
    release(draft->lane);
    shield_lower();
}
