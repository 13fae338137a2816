/* The process's link to a recorder: the arena, and the writing of records into its lanes. */
#pragma once

#include "common/wire/arena.h"
#include "common/wire/session.h"
#include "common/wire/ticks.h"
#include "program/runtime/safe/system.h"

#define LINK_LANES 48

struct lane {
    _Alignas(64) atomic_bool is_held;
    struct ring_writer writer;
};

/* One for each time that a process joins. It is never freed, and is all zero after a fork. */
struct link {
    int32_t pid;
    uint32_t arena_size;
    int32_t recorder_pid;      /* as this process sees it; 0 from another pid namespace */
    _Atomic uint32_t frontier; /* where the next ring goes */
    _Atomic uint32_t ring_count;
    struct lane lanes[LINK_LANES];
    struct link_mapping {
        void *_Atomic address;
        uint32_t size;
    } rings[ARENA_MAX_RINGS];
};

/* What outlives a link, and is inherited by the child of a fork. */
struct membership {
    struct link *_Atomic link;   /* NULL outside a recording */
    struct arena_header *header; /* always at the same address; all zero outside a recording */
    struct arena_header *host;   /* in a guest, the first header of the file */
    uint64_t file_size;
    atomic_bool uses_counter;
    struct session session;
};

extern struct membership membership __attribute__((visibility("hidden")));

/* NULL outside a recording, and in the child of a fork that libc did not tell us of. */
static inline struct link *link_current(void)
{
    /* Pairs with the store in link_publish(). */
    struct link *link = atomic_load_explicit(&membership.link, memory_order_acquire);
    return link && link->pid ? link : NULL;
}

/* False in the child of vfork too, which shares the link with its parent. */
bool link_is_own(void);

static inline uint64_t link_ticks(void)
{
    return ticks_read(atomic_load_explicit(&membership.uses_counter, memory_order_relaxed));
}

static inline enum wire_state link_state(void)
{
    return link_current() ? atomic_load_explicit(&membership.header->state, memory_order_relaxed)
                          : WIRE_ENDED;
}

static inline bool link_gate_is_open(void)
{
    return link_current() && atomic_load_explicit(&membership.header->gate, memory_order_relaxed);
}

/* Maps the arena's header and first lane. NULL on failure. */
struct link *link_create(int arena_file, uint64_t file_size);
/* The same in the child of a fork, which still has its parent's header. */
struct link *link_create_guest(void);
void link_publish(struct link *link, enum wire_state state);

/* Leaves the recording. Late writers find private memory where the rings were. */
void link_abandon(void);

/* False if the arena is full or cannot be mapped. */
bool link_open_ring(struct link *link, enum ring_kind kind, uint32_t size,
                    struct ring_writer *writer);

void link_count_drop(enum drop_kind kind);

/* A record being written into a lane. */
struct draft {
    struct lane *lane;
};

/* Returns the room for a record, to be followed by draft_commit() or draft_cancel(); or NULL. */
void *draft_begin(struct draft *draft, size_t size, enum drop_kind kind);
void draft_commit(struct draft *draft, enum record_type type, size_t size, int32_t tid,
                  uint64_t ticks);
void draft_cancel(struct draft *draft);

static inline uint64_t ticks_in(uint64_t microseconds)
{
    return membership.session.ticks_per_millisecond * microseconds / 1000;
}
