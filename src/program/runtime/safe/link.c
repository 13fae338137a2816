#include "program/runtime/safe/link.h"

#include <errno.h>
#include <sys/mman.h>

#include "program/runtime/safe/memory.h"
#include "program/runtime/safe/shield.h"

/* The address space that reaching a ring takes for a moment. */
#define LONGEST_HOP (64u << 20)
#define PATIENCE_WITH_OPENERS 100000 /* microseconds */

struct membership membership;

bool link_is_own(void)
{
    return link_current() && may_call_kernel() && link_pid() == SYSTEM_CALL(getpid);
}

bool link_check_recorder(void)
{
    if (membership.is_nested || SYSTEM_CALL(kill, membership.session.recorder.pid, 0) != -ESRCH)
        return false;
    membership.header->state = WIRE_ENDED;
    membership.header->gate = false;
    return true;
}

static void raise_to(_Atomic uint32_t *count, uint32_t least)
{
    uint32_t found = *count;
    while (found < least && !atomic_compare_exchange_weak(count, &found, least))
        continue;
}

/* Returns the first, or 0. The lowest are preferred, since they are near and have pages. */
static uint32_t take_units(uint32_t units)
{
    for (uint32_t unit = 0; unit + units <= membership.arena_units;) {
        uint32_t number = unit / ARENA_GROUP_UNITS;
        _Atomic uint64_t *word = &membership.header->groups[number].taken;
        uint64_t taken = *word, bits = unit_bits(unit, units);
        if (taken == UINT64_MAX) {
            unit = (number + 1) * ARENA_GROUP_UNITS;
        } else if (taken & bits || !unit) {
            unit += units;
        } else if (atomic_compare_exchange_weak(word, &taken, taken | bits)) {
            raise_to(&membership.header->group_count, number + 1);
            return unit;
        }
    }
    return 0;
}

/* Without a descriptor: duplicates the header's mapping, and keeps the far end of the duplicate. */
static long map_from_header(uint64_t offset, size_t size)
{
    long from = (long)membership.header;
    for (uint64_t longest = LONGEST_HOP; offset;) {
        uint64_t hop = smaller(offset, longest);
        long start = SYSTEM_CALL(mremap, from, 0, hop + size, MREMAP_MAYMOVE);
        if (start == -ENOMEM && hop > ARENA_UNIT) {
            longest = hop / 2 / ARENA_UNIT * ARENA_UNIT;
            continue;
        }
        if (from != (long)membership.header)
            SYSTEM_CALL(munmap, from, size);
        if (start < 0)
            return start;
        SYSTEM_CALL(munmap, start, hop);
        from = start + (long)hop;
        offset -= hop;
    }
    return from;
}

static struct ring_label *map_ring(const struct link *link, uint32_t unit, size_t size)
{
    uint64_t offset = (uint64_t)unit * ARENA_UNIT;
    /* The duplicate of a locked mapping would be filled with pages. */
    memory_unlock(membership.header, ARENA_HEADER_SIZE);
    long address = link->file < 0 ? map_from_header(offset, size)
                                  : SYSTEM_CALL(mmap, 0, size, PROT_READ | PROT_WRITE, MAP_SHARED,
                                                link->file, offset);
    if (address < 0)
        return NULL;
    SYSTEM_CALL(madvise, address, size, MADV_DONTFORK);
    return (struct ring_label *)address;
}

static bool open_ring(struct link *link, enum ring_kind kind, uint32_t units,
                      struct ring_writer *writer)
{
    size_t size = (size_t)units * ARENA_UNIT;
    uint32_t place = kind == RING_LANE ? 0 : link->other_count++;
    uint32_t unit =
        place < LINK_OTHER_RINGS && memory_may_take(size, SHARE_FOR_RINGS) ? take_units(units) : 0;
    struct ring_label *label = unit ? map_ring(link, unit, size) : NULL;
    struct arena_group *group = &membership.header->groups[unit / ARENA_GROUP_UNITS];
    if (!label) {
        if (unit)
            group->taken &= ~unit_bits(unit, units);
        return false;
    }
    if (kind != RING_LANE)
        link->others[place] = (uintptr_t)label + units;
    if (kind == RING_TALLIES) /* which count from zero */
        SYSTEM_CALL(madvise, label, size, MADV_REMOVE);
    *label = (struct ring_label){link->name, kind, units};
    *writer = (struct ring_writer){.ring = ring_behind(label), .capacity = ring_capacity(units)};
    writer->ring->head = writer->ring->tail = 0;
    /* Pairs with the exchange in the recorder's arena_find_rings(). */
    group->opened |= unit_bits(unit, 1);
    return true;
}

bool link_open_ring(struct link *link, enum ring_kind kind, uint32_t units,
                    struct ring_writer *writer)
{
    SHIELDED;
    link->openers++;
    /* Rings that fill up are the sign to look for the recorder. */
    bool is_open = !link->is_closed && may_call_kernel() && !link_check_recorder() &&
                   open_ring(link, kind, units, writer);
    link->openers--;
    return is_open;
}

bool link_open(int file, struct link *spare)
{
    struct link *link = spare ?: memory_map_uninherited(sizeof *link);
    if (!link)
        return false;
    link->file = file;
    link->name = (struct member_name){link_ticks(), SYSTEM_CALL(getpid), membership.is_nested};
    if (!open_ring(link, RING_LANE, 1, &link->lanes[0].writer))
        return false;
    link->file = -1;
    link->first_label = (struct ring_label *)link->lanes[0].writer.ring - 1;
    atomic_store_explicit(&membership.link, link, memory_order_release);
    return true;
}

void link_close(struct link *link)
{
    link->is_closed = true;
    for (uint64_t end = link_ticks() + ticks_in(PATIENCE_WITH_OPENERS);
         link->openers && link_ticks() < end;)
        SYSTEM_CALL(sched_yield);
    for (const struct lane *lane = link->lanes; lane < link->lanes + LINK_LANES; lane++) {
        if (lane->writer.ring)
            memory_map((struct ring_label *)lane->writer.ring - 1,
                       (lane->writer.capacity / ARENA_UNIT + 1) * (size_t)ARENA_UNIT);
    }
    for (size_t i = 0; i < smaller(link->other_count, LINK_OTHER_RINGS); i++) {
        uintptr_t units = link->others[i] % SMALL_PAGE;
        if (units)
            memory_map((void *)(link->others[i] - units), units * ARENA_UNIT);
    }
}

void link_abandon(void)
{
    struct link *link = link_current();
    membership.link = NULL;
    if (link)
        link_close(link);
    if (membership.header)
        memory_map(membership.header, ARENA_HEADER_SIZE);
}

void link_count_drop(enum drop_kind kind)
{
    const struct link *link = link_current();
    if (link)
        atomic_fetch_add_explicit(&link->first_label->dropped[kind], 1, memory_order_relaxed);
}
