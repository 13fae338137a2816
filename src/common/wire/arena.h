/*
 * The memory that one process image shares with the recorder: a sparse, sealed memfd that holds a
 * header and then rings, end to end. The process maps only the rings that it has opened.
 *
 * A forked child that can reach no socket, as in a browser's sandbox, becomes a guest: it takes a
 * smaller arena from behind its parent's, in the same file.
 */
#pragma once

#include "common/wire/ring.h"

/* The memfd's name is this and the recorder's pid. */
#define ARENA_NAME_PREFIX "setae."

/* The header's share, and the unit of ring sizes: a whole number of pages on every CPU. */
#define ARENA_UNIT (64u << 10)
#define ARENA_MAX_SIZE (1u << 30)
#define GUEST_ARENA_SIZE (16u << 20)
#define ARENA_MAX_GUESTS 4096
#define ARENA_MAX_RINGS (ARENA_MAX_SIZE / ARENA_UNIT)

enum ring_kind {
    RING_LANE = 1, /* samples and facts, from whichever thread holds it for one record */
    RING_MARKERS,  /* markers and counters, from one thread until it ends */
    RING_TALLIES,  /* no records: see files.h */
};

/* A ring's shape is its size, its header included, plus its kind: one word, to be set at once. */
static inline uint32_t ring_shape_size(uint32_t shape)
{
    return shape - shape % ARENA_UNIT;
}

enum wire_state {
    WIRE_STOPPED,
    WIRE_ACTIVE,
    WIRE_PAUSED,
    WIRE_ENDED, /* the recorder has gone for good */
};

enum drop_kind {
    DROP_SAMPLE,
    DROP_MARKER,
    DROP_FACT,
    DROP_CALL,
    DROP_KIND_COUNT,
};

struct arena_header {
    /* From the recorder. The gate is open until it has seen the process, so nothing is missed. */
    _Atomic uint32_t gate; /* nonzero: samples and markers are wanted */
    _Atomic uint32_t state;
    char rest_of_line[56]; /* so that counting drops does not slow the readers of the gate */

    /* From the process. */
    _Atomic uint32_t used; /* where the opened rings end */
    _Atomic uint32_t dropped[DROP_KIND_COUNT];

    _Atomic uint32_t guests;   /* how many have taken an arena */
    _Atomic int32_t guest_pid; /* in a guest's own header, once that is ready */
};

static inline uint64_t guest_arena_offset(uint32_t number)
{
    return ARENA_MAX_SIZE + (uint64_t)number * GUEST_ARENA_SIZE;
}

_Static_assert(sizeof(struct arena_header) == 92, "wire layout");
