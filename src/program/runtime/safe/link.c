#include "program/runtime/safe/link.h"

#include <errno.h>
#include <sys/mman.h>

#include "program/runtime/safe/memory.h"

/* Lanes open as they are needed, each twice the size of the last, up to a limit. */
#define FIRST_LANE_SIZE (4 * ARENA_UNIT)
#define LANE_DOUBLINGS 3

struct membership membership;

bool link_is_own(void)
{
    const struct link *link = link_current();
    return link && may_call_kernel() && link->pid == SYSTEM_CALL(getpid);
}

/* Whoever finds a ring at the frontier moves the frontier past it, so nobody waits for another. */
static void pass_ring(struct link *link, uint32_t offset, uint32_t size)
{
    uint32_t end = offset + size;
    atomic_compare_exchange_strong(&link->frontier, &offset, end);
    /* Pairs with the load in the recorder's follow_growth(). */
    uint32_t used = atomic_load(&membership.header->used);
    while (used < end && !atomic_compare_exchange_weak(&membership.header->used, &used, end))
        continue;
}

/* Takes over the mapping. Returns false, and unmaps it, if another thread was there first. */
static bool claim_ring(struct link *link, struct ring *ring, uint32_t offset, uint32_t shape,
                       struct ring_writer *writer)
{
    uint32_t size = ring_shape_size(shape), found = 0;
    if (!atomic_compare_exchange_strong(&ring->shape, &found, shape)) {
        SYSTEM_CALL(munmap, ring, size);
        uint32_t their_size = ring_shape_size(found);
        pass_ring(link, offset, their_size ? smaller(their_size, ARENA_MAX_SIZE) : ARENA_UNIT);
        return false;
    }
    pass_ring(link, offset, size);
    SYSTEM_CALL(madvise, ring, size, MADV_DONTFORK);
    struct link_mapping *mapping = &link->rings[atomic_fetch_add(&link->ring_count, 1)];
    mapping->size = size;
    mapping->address = ring;
    *writer = (struct ring_writer){.ring = ring, .capacity = size - sizeof *ring};
    return true;
}

/* A recorder that was killed could not say so. Full rings are the sign to look. */
static bool notice_lost_recorder(const struct link *link)
{
    if (!link->recorder_pid || SYSTEM_CALL(kill, link->recorder_pid, 0) != -ESRCH)
        return false;
    membership.header->state = WIRE_ENDED;
    membership.header->gate = false;
    return true;
}

/* The descriptor is closed, but a shared mapping can be duplicated at any length. */
static long map_again(void *mapping, uint64_t offset, size_t size)
{
    long start = SYSTEM_CALL(mremap, mapping, 0, offset + size, MREMAP_MAYMOVE);
    if (start >= 0 && offset)
        SYSTEM_CALL(munmap, start, offset);
    return start < 0 ? start : start + (long)offset;
}

bool link_open_ring(struct link *link, enum ring_kind kind, uint32_t size,
                    struct ring_writer *writer)
{
    while (link == link_current() && may_call_kernel() && !notice_lost_recorder(link)) {
        uint32_t offset = link->frontier;
        if (offset + size > link->arena_size)
            return false;
        long ring = map_again(membership.header, offset, size);
        if (ring < 0)
            return false;
        if (claim_ring(link, (struct ring *)ring, offset, size | kind, writer))
            return true;
    }
    return false;
}

/* Takes over the mapping of the first lane, once the header is in its place. */
static struct link *open_link(long lane, bool has_header, uint32_t arena_size)
{
    struct link *link = has_header ? memory_map_uninherited(sizeof *link) : NULL;
    if (!link) {
        if (lane >= 0)
            SYSTEM_CALL(munmap, lane, FIRST_LANE_SIZE);
        return NULL;
    }
    link->pid = SYSTEM_CALL(getpid);
    link->arena_size = arena_size;
    link->frontier = ARENA_UNIT;
    claim_ring(link, (struct ring *)lane, ARENA_UNIT, FIRST_LANE_SIZE | RING_LANE,
               &link->lanes[0].writer);
    return link;
}

struct link *link_create(int arena_file, uint64_t file_size)
{
    if (file_size < ARENA_UNIT + FIRST_LANE_SIZE)
        return NULL;
    if (membership.host)
        SYSTEM_CALL(munmap, membership.host, ARENA_UNIT);
    membership.host = NULL;
    membership.file_size = file_size;
    int access = PROT_READ | PROT_WRITE;
    long lane = SYSTEM_CALL(mmap, 0, FIRST_LANE_SIZE, access, MAP_SHARED, arena_file, ARENA_UNIT);
    bool has_header = lane >= 0 && SYSTEM_CALL(mmap, membership.header, ARENA_UNIT, access,
                                               MAP_SHARED | MAP_FIXED, arena_file, 0) >= 0;
    return open_link(lane, has_header, smaller(file_size, ARENA_MAX_SIZE));
}

struct link *link_create_guest(void)
{
    long host = (long)membership.host ?: map_again(membership.header, 0, ARENA_UNIT);
    if (host < 0)
        return NULL;
    membership.host = (struct arena_header *)host;
    uint64_t offset = guest_arena_offset(membership.host->guests++);
    long header = offset + GUEST_ARENA_SIZE <= membership.file_size
                      ? map_again(membership.host, offset, ARENA_UNIT + FIRST_LANE_SIZE)
                      : -1;
    if (header < 0)
        return NULL;
    bool has_header = SYSTEM_CALL(mremap, header, ARENA_UNIT, ARENA_UNIT,
                                  MREMAP_MAYMOVE | MREMAP_FIXED, membership.header) >= 0;
    return open_link(header + ARENA_UNIT, has_header, GUEST_ARENA_SIZE);
}

void link_publish(struct link *link, enum wire_state state)
{
    membership.header->state = state;
    membership.header->gate = true;
    membership.header->guest_pid = link->pid;
    atomic_store_explicit(&membership.link, link, memory_order_release);
}

void link_abandon(void)
{
    struct link *link = atomic_exchange(&membership.link, NULL);
    memory_map(membership.header, ARENA_UNIT);
    for (uint32_t i = 0; link && i < link->ring_count; i++) {
        void *address = link->rings[i].address;
        if (address)
            memory_map(address, link->rings[i].size);
    }
}

void link_count_drop(enum drop_kind kind)
{
    if (link_current())
        atomic_fetch_add_explicit(&membership.header->dropped[kind], 1, memory_order_relaxed);
}

void *draft_begin(struct draft *draft, size_t size, enum drop_kind kind)
{
    struct link *link = link_current();
    for (unsigned i = 0; link && i < LINK_LANES; i++) {
        draft->lane = &link->lanes[i];
        /* Pairs with the store in draft_cancel(). */
        if (atomic_exchange_explicit(&draft->lane->is_held, true, memory_order_acquire))
            continue;
        struct ring_writer *writer = &draft->lane->writer;
        bool is_open =
            writer->ring ||
            link_open_ring(link, RING_LANE, FIRST_LANE_SIZE << smaller(i, LANE_DOUBLINGS), writer);
        void *record = is_open ? ring_reserve(writer, record_round(size)) : NULL;
        if (record)
            return record;
        draft_cancel(draft);
        if (!is_open)
            break;
    }
    link_count_drop(kind);
    return NULL;
}

void draft_commit(struct draft *draft, enum record_type type, size_t size, int32_t tid,
                  uint64_t ticks)
{
    ring_commit(&draft->lane->writer, type, size, tid, ticks);
    draft_cancel(draft);
}

void draft_cancel(struct draft *draft)
{
    atomic_store_explicit(&draft->lane->is_held, false, memory_order_release);
}
