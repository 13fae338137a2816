/* The recorder's view of one arena; see wire/arena.h. All in it is untrusted. */
#pragma once

#include <glib.h>

#include "common/wire/arena.h"

struct arena {
    uint8_t *memory; /* which moves when it grows */
    size_t mapped_size, size;
    uint64_t inode;
    uint32_t moves_taken;

    /* For the stream. */
    GHashTable *members;   /* those that it has now, by member_key() */
    uint32_t members_seen; /* ever */
    uint64_t empty_since;
    int32_t founder_pid; /* if it came by the socket, which tells who sent it */
    struct member_name founder;
};

/* The file for a common arena, or -1. */
int arena_file_create(void);

/* NULL unless the file is a sealed arena. The caller keeps the descriptor. */
struct arena *arena_map(int file);
/* Whoever may still be writing to it is told that the recording has ended. */
void arena_destroy(struct arena *arena);

static inline struct arena_header *arena_header(const struct arena *arena)
{
    return (struct arena_header *)arena->memory;
}

void arena_set_state(struct arena *arena, enum wire_state state);

/* The next arena to which a member has moved, or NULL. */
struct arena *arena_take_move(struct arena *arena);

/* Those segments that were left for a recorder which was then killed. */
void arena_remove_orphans(void);

/* A ring whose label has been checked. */
struct found_ring {
    struct member_name member;
    enum ring_kind kind;
    uint32_t unit, units;
};

/* Appends those that have been opened since the last call. Returns how many made no sense. */
unsigned arena_find_rings(struct arena *arena, GArray *rings);

static inline struct ring_label *arena_label(const struct arena *arena, uint32_t unit)
{
    return (struct ring_label *)(arena->memory + (size_t)unit * ARENA_UNIT);
}

/* Only for a ring whose writer is surely gone, since another may take its place at once. */
void arena_free_ring(struct arena *arena, uint32_t unit, uint32_t units);

/* Whether a process maps this ring. */
bool arena_ring_is_mapped_by(const struct arena *arena, uint32_t unit, int32_t pid);
