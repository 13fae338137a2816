/* One CPU's ring of the kernel's records, from the reader's side. */
#pragma once

#include <glib.h>

#include "record/perf/records.h"

/* For a record that runs past the ring's end. */
struct record_room {
    uint64_t words[(UINT16_MAX + 1) / sizeof(uint64_t)];
};

struct perf_ring {
    int cpu, descriptor;
    struct perf_event_mmap_page *page;
    const uint8_t *data;
    size_t size;
    uint64_t head, tail;
    uint64_t full_at;   /* the position at which the kernel ran out of room, or 0 */
    uint64_t next_time; /* of the record at the tail */
    uint64_t previous_sample;

    /* From the tail to there, each sample has an entry: a struct early_stack, or NULL. */
    uint64_t unwound_until;
    GQueue early_stacks;
};

/* Takes over the event's descriptor, unless the limit on locked memory leaves no room. */
bool perf_ring_init(struct perf_ring *ring, int descriptor, int cpu, size_t size);
void perf_ring_deinit(struct perf_ring *ring);

/* Takes note of what the kernel has written so far. */
void perf_ring_collect(struct perf_ring *ring);

/* Unwinds the collected samples before their turn. Each ring may be on a thread of its own. */
void perf_ring_unwind_early(struct perf_ring *ring, const struct early_unwinder *unwinder);

struct delivery {
    const struct event_sink *sink;
    struct record_room *room;
    uint64_t *early_stacks_used;
    struct wakings *wakings;
};

/* Delivers the record at the tail. Returns whether the kernel had no room for what followed it. */
bool perf_ring_deliver(struct perf_ring *ring, const struct delivery *delivery);
