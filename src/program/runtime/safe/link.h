/* The process's link to a recorder: its arena, and the rings that it has there. */
#pragma once

#include "common/wire/arena.h"
#include "common/wire/session.h"
#include "common/wire/ticks.h"
#include "program/runtime/safe/system.h"

/* A thread may lose its CPU while it holds a lane, and so may a great many that wake together. */
#define LINK_LANES 1024
#define LINK_OTHER_RINGS 8192

struct lane {
    _Alignas(64) atomic_bool is_held;
    struct ring_writer writer;
};

/* One for each time that a process joins. It is never freed, and is all zero after a fork. */
struct link {
    struct member_name name;
    struct ring_label *first_label;
    int file; /* the arena's while the process joins, and then -1 */
    atomic_bool is_closed;
    _Atomic uint32_t openers;      /* threads that are opening a ring */
    _Atomic uint32_t marker_bytes; /* in rings that have grown */
    _Atomic uint32_t other_count;
    struct lane lanes[LINK_LANES];
    _Atomic uintptr_t others[LINK_OTHER_RINGS]; /* each label's address, plus its units */
};

/* What outlives a link, and is inherited by the child of a fork. */
struct membership {
    struct link *_Atomic link;   /* NULL outside a recording */
    struct arena_header *header; /* always at the same address; all zero outside a recording */
    uint32_t arena_units;
    bool is_common; /* it is the recorder's own arena */
    bool is_nested; /* in another pid namespace than the recorder */
    atomic_bool uses_counter;
    struct session session;
};

extern struct membership membership __attribute__((visibility("hidden")));

/* NULL outside a recording, and in the child of a fork that libc did not tell us of. */
static inline struct link *link_current(void)
{
    /* Pairs with the store in link_open(). */
    struct link *link = atomic_load_explicit(&membership.link, memory_order_acquire);
    return link && link->name.pid ? link : NULL;
}

/* The process's id as it sees it, or 0 outside a recording. */
static inline int32_t link_pid(void)
{
    const struct link *link = link_current();
    return link ? link->name.pid : 0;
}

/* False in the child of vfork too, which shares the link with its parent. */
bool link_is_own(void);

static inline uint64_t link_ticks(void)
{
    return ticks_read(atomic_load_explicit(&membership.uses_counter, memory_order_relaxed));
}

static inline uint64_t ticks_in(uint64_t microseconds)
{
    return membership.session.ticks_per_millisecond * microseconds / 1000;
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

/*
 * Makes the process a member of the arena whose header is in place, with one lane. `file` is the
 * arena's, or -1. `spare` is a link that nothing refers to any more, or NULL.
 */
bool link_open(int file, struct link *spare);

/* Lets go of the rings. Late writers find private memory in their place. */
void link_close(struct link *link);

/* Leaves the recording. */
void link_abandon(void);

/* False if the arena is full or cannot be mapped. A lane is to be opened in its own writer. */
bool link_open_ring(struct link *link, enum ring_kind kind, uint32_t units,
                    struct ring_writer *writer);

/* A recorder that was killed could not say so. Returns whether it has gone. */
bool link_check_recorder(void);

void link_count_drop(enum drop_kind kind);
