/* One member of an arena, and its rings. All in them is untrusted. */
#pragma once

#include <glib.h>

#include "common/wire/files.h"
#include "record/rings/arena.h"

struct member_ring {
    struct member *member;
    uint32_t unit, units;
    enum ring_kind kind;
    struct ring_reader reader;
    bool is_broken; /* so that a head that stays wrong is counted once */
    /* The next record of a marker ring, while the ring is in the heap. */
    struct record_header next;
    uint64_t next_time;
};

struct member {
    struct member_name name;
    int32_t pid;               /* as the recorder sees it; 0 until it has been found */
    uint64_t settlings_before; /* it was first seen */
    bool is_ending;            /* so the stages say */
    bool is_gone;              /* it surely writes no more */

    struct arena *arena;
    GPtrArray *rings; /* of struct member_ring; never empty */

    uint32_t dropped[DROP_KIND_COUNT];   /* the counts last seen */
    uint64_t corrupt_records;            /* since they were last reported */
    GHashTable *schemas;                 /* its numbers to struct marker_schema; may be NULL */
    uint64_t (*tallied)[FILE_SUM_COUNT]; /* the tallies as last seen; may be NULL */
    uint32_t tallies_unit;               /* of their ring */
    GHashTable *outer_ids;               /* its ids to the recorder's; may be NULL */
};

/* It is to be given a ring at once. */
struct member *member_create(struct arena *arena, const struct member_name *name);
void member_add_ring(struct member *member, const struct found_ring *found);
/* Gives the arena back its units, and the count of its timers. */
void member_free_rings(struct member *member);
void member_destroy(struct member *member);

static inline struct ring *member_ring_memory(const struct member_ring *ring)
{
    return ring_behind(arena_label(ring->member->arena, ring->unit));
}

/* Takes note of what has been published in each ring. */
void member_collect(struct member *member);
bool member_is_drained(const struct member *member);
uint32_t member_count_drops(const struct member *member, enum drop_kind kind);

/* Gives the header of the ring's next record, or false if it has none. Counts corruption. */
bool member_ring_peek(struct member_ring *ring, struct record_header *header);

/* Copies that record to where the program cannot change it, and moves past it. */
void member_ring_take(struct member_ring *ring, const struct record_header *header, void *copy);
