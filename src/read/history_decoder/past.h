/* A history as the consumers see it: its tasks, and its stretches with their numbers resolved. */
#pragma once

#include "code/binary/store.h"
#include "common/base/clock.h"
#include "common/events/stretch.h"
#include "common/secrets/secrets.h"
#include "common/stored/entries.h"
#include "read/profile/profile.h"

/* From this length on, a wait or a gap is marked. */
#define LONG_WAIT (20 * MILLISECOND)

struct replay_input {
    GPtrArray *stream; /* GBytes of whole chunks, each released as soon as it has been read */
    uint64_t whole_from;
    GKeyFile *description;
    struct binary_store *binaries; /* may be NULL */
    /* Called now and then with the share that is done, from 0 to 1. May be NULL. */
    void (*progress)(void *context, double done);
    void *context;
    const char *neighbour;   /* a file beside which a large profile may be built, or NULL */
    struct secrets *secrets; /* hides what was not known when it was stored; may be NULL */
};

struct interval {
    uint64_t start, end;
};

struct image {
    uint64_t time;
    const char *name, *command;
};

struct past_process {
    struct entry_process last;
    const char *name, *main_thread_name, *type, *command;
    GArray *images;        /* NULL until there is one */
    uint32_t index;        /* in the profile, or PROFILE_NONE if it is left out */
    uint32_t first_thread; /* its main thread, if that is in the profile */
};

struct priority {
    uint64_t since;
    struct event_priority is;
};

/* Its strings are the profile's. */
struct past_wait {
    uint64_t number; /* the same for the stretches of one wait, within a chunk */
    enum wait_kind kind;
    enum wait_ending ending;
    bool has_timeout;
    enum object_kind object_kind; /* unknown if there are several */
    const char *call, *object;
    const char *variable;                   /* the symbol of the object; NULL if it has none */
    const struct past_thread *peer, *waker; /* NULL if unknown; they may be left out */
    uint64_t woken_at, deadline;
    uint64_t id; /* of the object */
    bool is_output;
};

struct gil_wait {
    bool is_awaited;
    int32_t holder; /* a tid; 0 if unknown */
};

/* A stretch whose chunk numbers have been resolved. */
struct past_stretch {
    uint64_t start, end;
    enum activity activity;
    uint32_t stack;
    int cpu;
    bool has_wait;
    bool casts_doubt; /* see struct stretch */
    bool is_likeness; /* its wait is not this very one, but stands for many brief ones */
    struct past_wait wait;
    struct gil_wait gil;
};

struct past_thread {
    struct entry_thread last;
    struct past_process *process;
    const struct past_thread *creator; /* NULL if unknown */
    const char *name;
    GArray *priorities;           /* NULL until there is one */
    uint32_t number;              /* its place in thread_list */
    uint32_t index;               /* in the profile, or PROFILE_NONE if it is left out */
    uint64_t cursor, end;         /* its stretches reach to the one, and must reach to the other */
    struct past_stretch *ongoing; /* or NULL */
};

struct chunk_string {
    const char *bytes;
    uint32_t size;
    const char *interned, *as_command; /* NULL until they are asked for */
};

struct past {
    const struct replay_input *input;
    struct profile *profile;
    Keeper *keeper;                        /* for the decoder and its consumers */
    uint64_t origin, begin, end;           /* the profile's time 0, and what it covers */
    GArray *strings, *waits;               /* of the chunk being read */
    GHashTable *processes, *threads;       /* by serial */
    GPtrArray *process_list, *thread_list; /* by birth, once surveyed */
    GArray *threads_by_id;                 /* NULL until it is needed */
    uint64_t wait_count;
    GArray *pauses; /* intervals, ascending */
    struct past_stacks *stacks;
    GArray *consumers;
};

/*
 * Any member may be NULL. `self` is what create() returned, or else the past. An entry is at least
 * as long as its type's first layout, and nothing else about it has been checked.
 */
struct consumer {
    void *(*create)(struct past *past);
    void (*survey)(void *self, const struct entry_header *entry);
    void (*begin)(void *self); /* between the passes */
    void (*read)(void *self, const struct entry_header *entry);
    /* Those of a thread in the profile come in order, and tile its time but for the pauses. */
    void (*stretch)(void *self, const struct past_thread *thread,
                    const struct past_stretch *stretch);
    void (*finish)(void *self);
};

/* The threads lie in scratch.h's storage. NULL after the last. */
static inline struct past_thread *past_thread_at(const struct past *past, unsigned number)
{
    scratch_pass(number, sizeof(struct past_thread));
    return number < past->thread_list->len ? past->thread_list->pdata[number] : NULL;
}

/* Declares `thread`, a pointer to each, once the survey has ordered them. */
#define FOR_EACH_THREAD(past)                                          \
    for (struct past_thread *thread = past_thread_at(past, 0); thread; \
         thread = past_thread_at(past, thread->number + 1))

static inline double past_time(const struct past *past, uint64_t time)
{
    return (double)excess(time, past->origin) / MILLISECOND;
}

/* NULL for 0, and for a number that the chunk has not defined. The first is not interned. */
const struct chunk_string *past_bytes(const struct past *past, uint32_t number);
/* Interns a string that has not come from the history, masked as one of this kind. Accepts NULL. */
const char *past_intern(const struct past *past, enum text_kind kind, const char *text);
const char *past_string(const struct past *past, uint32_t number);

/* Both give NULL for a serial that the survey has not met. The task may be left out. */
#define past_any_thread(past, serial) \
    ((struct past_thread *)g_hash_table_lookup((past)->threads, GUINT_TO_POINTER(serial)))
#define past_any_process(past, serial) \
    ((struct past_process *)g_hash_table_lookup((past)->processes, GUINT_TO_POINTER(serial)))
/* NULL unless the thread is in the profile. */
struct past_thread *past_thread(const struct past *past, uint32_t serial);

/* By the recording's filter, and not because it ended before the profile begins. Accepts NULL. */
static inline bool past_thread_is_left_out(const struct past *past,
                                           const struct past_thread *thread)
{
    return thread && thread->index == PROFILE_NONE && thread->last.end > past->begin;
}

/* The last to be born with this id by that time, or NULL. It may be left out. After the survey. */
const struct past_thread *past_thread_with_id(struct past *past, int32_t tid, uint64_t time);
