/*
 * The memory that processes share with the recorder: a sparse file that holds a header and then
 * rings. A process maps only the header and its own rings, and needs no descriptor for that once it
 * has the header, since a shared mapping can be duplicated at any length.
 *
 * For the same reason the members of an arena could read each other's stacks. So the recorder's
 * common arena is only for processes that have its own rights; any other makes one for itself and
 * its forks.
 */
#pragma once

#include "common/wire/errand.h"
#include "common/wire/ring.h"

/* A memfd's name is this and the recorder's pid. */
#define ARENA_NAME_PREFIX "setae."
/* Once it has been marked for removal, /proc shows a System V segment by the key that it had. */
#define ARENA_KEY_PREFIX 0x5e7ae000
#define ARENA_KEYS 0x1000u
#define ARENA_KEY_PREFIX_TEXT "/SYSV5e7ae"

/* Both are a whole number of pages on every CPU. The header has the first unit to itself. */
#define ARENA_HEADER_SIZE (64u << 10)
#define ARENA_UNIT (256u << 10)
#define ARENA_GROUP_UNITS 64 /* a ring lies within one group */
#define ARENA_MAX_GROUPS 1024
#define ARENA_MAX_SIZE ((uint64_t)ARENA_MAX_GROUPS * ARENA_GROUP_UNITS * ARENA_UNIT)
#define ARENA_MAX_MOVES 1024

enum wire_state {
    WIRE_STOPPED,
    WIRE_ACTIVE,
    WIRE_PAUSED,
    WIRE_ENDED, /* the recorder has gone for good */
};

/* A member has gone to an arena of its own, which is this System V segment. */
union arena_move {
    uint64_t word;
    struct {
        int32_t segment;
        uint32_t token; /* never 0 */
    };
};

struct arena_header {
    /* From the recorder. The gate is open until it has seen the arena, so nothing is missed. */
    _Atomic uint32_t gate; /* nonzero: samples and markers are wanted */
    _Atomic uint32_t state;
    uint32_t token; /* of a System V segment, whose id may mean another in another namespace */
    char rest_of_line[52]; /* so that joining does not slow the readers of the gate */

    _Atomic uint32_t members;     /* that it has ever had; a fork counts from before it is made */
    _Atomic int32_t timers;       /* of those that the recorder has not seen end */
    _Atomic uint32_t group_count; /* in which units have been taken */
    _Atomic uint32_t move_count;
    struct arena_group {
        _Atomic uint64_t taken; /* a bit for each unit: set by a process, cleared by the recorder */
        _Atomic uint64_t opened; /* the first units of rings that the recorder has yet to see */
    } groups[ARENA_MAX_GROUPS];
    _Atomic uint64_t moves[ARENA_MAX_MOVES];
    struct errands errands;
};

enum ring_kind {
    RING_LANE = 1, /* samples and facts, from whichever thread holds it for one record */
    RING_MARKERS,  /* markers and counters, from one thread until it ends */
    RING_TALLIES,  /* no records: see files.h */
};

enum drop_kind {
    DROP_SAMPLE,
    DROP_MARKER,
    DROP_FACT,
    DROP_CALL,
    DROP_TOUCH, /* for being over the allowance, and not for lack of room */
    DROP_KIND_COUNT,
};

/* A member is a process from a fork, an exec or a move to the next. */
struct member_name {
    uint64_t join_ticks;
    int32_t pid;        /* as it sees it */
    uint32_t is_nested; /* in another pid namespace than the recorder */
};

/* Stands at the start of a ring's first unit, and the ring behind it. */
struct ring_label {
    _Alignas(64) struct member_name member;
    uint32_t kind, units;
    /* These count for the whole member, and are 0 in all but its first ring. */
    _Atomic uint32_t dropped[DROP_KIND_COUNT];
    _Atomic int32_t timers;
};

static inline struct ring *ring_behind(struct ring_label *label)
{
    return (struct ring *)(label + 1);
}

static inline uint32_t ring_capacity(uint32_t units)
{
    return units * ARENA_UNIT - sizeof(struct ring_label) - sizeof(struct ring);
}

/* The bits of a group that stand for a ring. */
static inline uint64_t unit_bits(uint32_t first_unit, uint32_t units)
{
    uint64_t bits = units < ARENA_GROUP_UNITS ? (UINT64_C(1) << units) - 1 : UINT64_MAX;
    return bits << first_unit % ARENA_GROUP_UNITS;
}

/* For the maker of an arena, while nobody else has it. */
static inline void arena_header_init(struct arena_header *header, enum wire_state state)
{
    header->gate = header->members = 1;
    header->groups[0].taken = 1;
    header->state = state;
}

_Static_assert(sizeof(struct arena_header) <= ARENA_HEADER_SIZE, "wire layout");
_Static_assert(sizeof(struct ring_label) == 64, "wire layout");
