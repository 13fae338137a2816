/* One process image that has joined the recording, and its arena. All in the arena is untrusted. */
#pragma once

#include <glib.h>

#include "common/wire/arena.h"
#include "common/wire/files.h"

struct member_ring {
    struct member *member;
    uint32_t offset; /* in the arena, which moves when it grows */
    enum ring_kind kind;
    struct ring_reader reader;
    bool is_broken; /* so that a head that stays wrong is counted once */
    /* The next record of a marker ring, while the ring is in the heap. */
    struct record_header next;
    uint64_t next_time;
};

struct member {
    int32_t pid;
    int32_t inner_pid; /* what it calls itself: different in another pid namespace */
    uint64_t join_time;
    bool has_ended;

    uint8_t *arena;
    size_t mapped_size, file_size;
    GPtrArray *rings; /* of struct member_ring */

    struct member *host; /* whose file a guest's arena is in; it stays while it has any */
    uint64_t inode;
    uint32_t guest_room, guests_seen, living_guests;

    uint32_t dropped[DROP_KIND_COUNT];   /* the counts last seen */
    uint64_t corrupt_records;            /* since they were last reported */
    GHashTable *schemas;                 /* its numbers to struct marker_schema; may be NULL */
    uint64_t (*tallied)[FILE_SUM_COUNT]; /* the tallies as last seen; may be NULL */
    uint32_t tallies_offset;             /* of their ring */
    GHashTable *outer_ids;               /* its ids to the recorder's; may be NULL */
};

/* NULL unless the file is a sealed arena. The caller keeps the descriptor. */
struct member *member_create(int arena_file, int32_t pid, int32_t inner_pid);
/* Its pid is 0 until it has been found. NULL on failure. */
struct member *member_create_guest(struct member *host, uint32_t number);
/* For a guest that writes no more. The file outlives it, so its pages must be given back. */
void member_release_guest(struct member *guest);
void member_destroy(struct member *member);

static inline struct arena_header *member_header(const struct member *member)
{
    return (struct arena_header *)member->arena;
}

static inline struct ring *member_ring_memory(const struct member_ring *ring)
{
    return (struct ring *)(ring->member->arena + ring->offset);
}

/* Finds new rings, and takes note of what has been published in each. */
void member_collect(struct member *member);

/* Gives the header of the ring's next record, or false if it has none. Counts corruption. */
bool member_ring_peek(struct member_ring *ring, struct record_header *header);

/* Copies that record to where the program cannot change it, and moves past it. */
void member_ring_take(struct member_ring *ring, const struct record_header *header, void *copy);

void member_set_state(struct member *member, enum wire_state state);
