#include "record/rings/member.h"

#include <string.h>

#include "common/wire/records.h"

struct member *member_create(struct arena *arena, const struct member_name *name)
{
    struct member member = {*name, .arena = arena, .rings = g_ptr_array_new_with_free_func(g_free)};
    return g_memdup2(&member, sizeof member);
}

void member_add_ring(struct member *member, const struct found_ring *found)
{
    struct member_ring ring = {member, found->unit, found->units, found->kind,
                               .reader.capacity = ring_capacity(found->units)};
    g_ptr_array_add(member->rings, g_memdup2(&ring, sizeof ring));
}

void member_free_rings(struct member *member)
{
    for (unsigned i = 0; i < member->rings->len; i++) {
        const struct member_ring *ring = member->rings->pdata[i];
        arena_header(member->arena)->timers -= arena_label(member->arena, ring->unit)->timers;
        arena_free_ring(member->arena, ring->unit, ring->units);
    }
}

void member_destroy(struct member *member)
{
    g_ptr_array_unref(member->rings);
    g_clear_pointer(&member->schemas, g_hash_table_unref);
    g_clear_pointer(&member->outer_ids, g_hash_table_unref);
    g_free(member->tallied);
    g_free(member);
}

void member_collect(struct member *member)
{
    for (unsigned i = 0; i < member->rings->len; i++) {
        struct member_ring *ring = member->rings->pdata[i];
        bool is_broken = !ring_collect(&ring->reader, member_ring_memory(ring));
        member->corrupt_records += is_broken && !ring->is_broken;
        ring->is_broken = is_broken;
    }
}

bool member_is_drained(const struct member *member)
{
    for (unsigned i = 0; i < member->rings->len; i++) {
        const struct member_ring *ring = member->rings->pdata[i];
        if (ring->kind != RING_TALLIES && ring->reader.position != ring->reader.end)
            return false;
    }
    return true;
}

uint32_t member_count_drops(const struct member *member, enum drop_kind kind)
{
    uint32_t count = 0;
    for (unsigned i = 0; i < member->rings->len; i++) {
        const struct member_ring *ring = member->rings->pdata[i];
        /* A lone count, which publishes nothing else. */
        count += atomic_load_explicit(&arena_label(member->arena, ring->unit)->dropped[kind],
                                      memory_order_relaxed);
    }
    return count;
}

bool member_ring_peek(struct member_ring *ring, struct record_header *header)
{
    enum ring_status status = ring_peek(&ring->reader, member_ring_memory(ring), header);
    if (status == RING_RECORD && record_size(header) > WIRE_MAX_RECORD) {
        ring->reader.position = ring->reader.end;
        status = RING_CORRUPT;
    }
    ring->member->corrupt_records += status == RING_CORRUPT;
    return status == RING_RECORD;
}

void member_ring_take(struct member_ring *ring, const struct record_header *header, void *copy)
{
    memcpy(copy, member_ring_memory(ring)->data + ring->reader.position, record_size(header));
    memcpy(copy, header, sizeof *header);
    ring_advance(&ring->reader, header);
}
