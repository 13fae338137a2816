/*
 * One replay, shared by its files. It reads the stream twice. The survey learns the last word on
 * every task, and which addresses need names; the second pass can then write straight into the
 * profile.
 */
#pragma once

#include "common/base/clock.h"
#include "common/events/stretch.h"
#include "read/replay/replay.h"
#include "record/history/entries.h"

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

/* A stretch whose chunk numbers have been resolved. */
struct past_stretch {
    uint64_t start, end;
    enum activity activity;
    uint32_t stack;
    int cpu;
    bool has_wait;
    struct past_wait {
        enum wait_kind kind;
        const char *call, *object;
        int32_t holder_tid;
    } wait;
};

/* How a thread's time was spent. */
struct course {
    unsigned pauses_passed;
    bool was_traced;
    struct past_stretch ongoing, gap, longest_lock_wait;
    uint64_t time_in[ACTIVITY_COUNT], longest[ACTIVITY_COUNT], lock_time;
    GArray *starvation; /* intervals, joined across brief turns on a CPU; NULL until there is one */
};

struct past_thread {
    struct entry_thread last;
    struct past_process *process;
    const char *name;
    GArray *priorities; /* NULL until there is one */
    uint32_t index;     /* in the profile, or PROFILE_NONE if it is left out */

    uint64_t cursor, end; /* its samples reach to the one, and must reach to the other */
    /* NULL before its first stretch, and again after a life too brief for a gap or a finding. */
    struct course *course;
    double tally; /* scratch for evidence.c */
};

struct chunk_string {
    const char *bytes;
    uint32_t size;
    const char *interned;
};

struct replay {
    const struct replay_input *input;
    struct profile *profile;
    uint64_t origin, begin, end;           /* the profile's time 0, and what it covers */
    GArray *strings, *waits;               /* of the chunk being read */
    GHashTable *processes, *threads;       /* by serial */
    GPtrArray *process_list, *thread_list; /* by birth, once surveyed */
    GHashTable *threads_by_id;
    GArray *pauses; /* intervals, ascending */

    struct replay_stacks *stacks;
    struct replay_markers *markers;
    struct replay_evidence *evidence;
    GArray *gaps;     /* struct gap */
    GArray *troubles; /* struct entry_trouble */
    GHashTable *counters;
};

struct gap {
    struct past_thread *thread;
    struct past_stretch stretch;
};

static inline double replay_time(const struct replay *replay, uint64_t time)
{
    return (double)excess(time, replay->origin) / MILLISECOND;
}

/* NULL for 0, and for a number that the chunk has not defined. The first is not interned. */
const struct chunk_string *replay_bytes(const struct replay *replay, uint32_t number);
const char *replay_string(const struct replay *replay, uint32_t number);

/* NULL unless the thread is in the profile. */
struct past_thread *replay_thread(const struct replay *replay, uint32_t serial);

static inline struct profile_value value_number(const char *key, double number)
{
    return (struct profile_value){key, VALUE_NUMBER, .number = number};
}

static inline struct profile_value value_string(const char *key, const char *string)
{
    return (struct profile_value){key, VALUE_STRING, .string = string};
}

/* A kind of marker that Setae makes itself. */
struct own_schema {
    const char *name, *label;
    unsigned display;
    struct profile_field fields[6];
};

struct own_marker {
    const char *name;
    const struct own_schema *schema;
    uint32_t category;
    uint64_t start, end;            /* an end of 0 makes an instant */
    struct profile_value values[6]; /* those without a key, a string or a number are left out */
};

void replay_add_marker(struct replay *replay, uint32_t thread, const struct own_marker *marker);
