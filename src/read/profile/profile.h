/*
 * The symbolised model that every reader, writer and analysis shares.
 *
 * Times are milliseconds since meta.start_time. A figure that is not known is NAN, and an index
 * that refers to nothing is PROFILE_NONE. Every `const char *` is NULL or comes from
 * profile_intern(), so it is valid UTF-8, lives as long as the profile, and equal strings are
 * equal pointers.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/base/keeper.h"
#include "common/base/loops.h"
#include "common/base/order.h"
#include "read/profile/clues.h"

#define PROFILE_NONE UINT32_MAX

/* Setae's own format version, which says what the conventions and the extra keys mean. */
#define PROFILE_FORMAT_VERSION 3

/* Every profile starts with these categories, in this order. */
enum builtin_category {
    CATEGORY_OTHER,
    CATEGORY_IDLE,
    CATEGORY_PROGRAM,
    CATEGORY_LIBRARY,
    CATEGORY_KERNEL,
    CATEGORY_JIT,
    CATEGORY_LABEL,
    CATEGORY_STARVED,
    CATEGORY_THROTTLED,
    CATEGORY_STOPPED,
    CATEGORY_PROFILER,
};

enum thread_state {
    STATE_RUNNING,
    STATE_BLOCKED,
    STATE_STARVED,
    STATE_THROTTLED,
    STATE_STOPPED,
    STATE_UNKNOWN,
    STATE_COUNT,
};

/* Frames that are no code. A state's frame is a leaf; the last two are roots. */
#define FRAME_BLOCKED "[blocked]"
#define FRAME_STARVED "[starved]"
#define FRAME_THROTTLED "[throttled]"
#define FRAME_STOPPED "[stopped]"
#define FRAME_UNKNOWN "[unknown]"
#define FRAME_KERNEL "[kernel]"
#define FRAME_SETAE "[Setae]" /* the runtime's own work */
#define FRAME_TRUNCATED "[truncated]"
#define FRAME_NO_STACK "[no stack]" /* followed by a bracketed reason, or by [kernel] */

struct profile_category {
    const char *name, *color;
};

/* The name of the library that stands for all code made at run time. */
#define JIT_LIBRARY "JIT code"

struct profile_library {
    const char *name, *path, *build_id, *architecture;
};

struct profile_function {
    const char *name, *file;
    uint32_t library;
    uint32_t line; /* of its declaration; 0 if unknown */
};

#define PROFILE_NO_ADDRESS UINT64_MAX

struct profile_frame {
    uint32_t function, category;
    uint32_t line;         /* 0 if unknown */
    uint32_t inline_depth; /* 0 for a real function */
    uint64_t address;      /* relative to the function's library */
    /* The real function around the address. */
    const char *symbol_name;
    uint64_t symbol_address, symbol_size;
    bool is_estimated; /* of a leaf: see profile_stack_is_estimated() */
};

struct profile_stack {
    uint32_t parent; /* a smaller index, or PROFILE_NONE at a root */
    uint32_t frame;
};

/* The thread was in `stack` for `weight` from `time` on. */
struct profile_sample {
    double time, weight;
    float cpu; /* used from this sample to the next; the Firefox formats store it one row later */
    uint32_t stack;
};

struct profile_field {
    const char *key, *label;
    const char *format;              /* the viewer's name: "bytes", "duration", "flow-id"... */
    const char *graph, *graph_color; /* "bar", "line" or "line-filled"; NULL for no graph */
    bool is_hidden;
};

enum marker_display {
    DISPLAY_CHART = 1 << 0,
    DISPLAY_TABLE = 1 << 1,
    DISPLAY_TIMELINE = 1 << 2,
    DISPLAY_IPC = 1 << 3,
    DISPLAY_FILE_IO = 1 << 4,
};

/* A schema that is known in advance. Its fields end at the first without a key. */
struct fixed_schema {
    const char *name, *label;
    unsigned display;
    struct profile_field fields[10];
};

/* Of the time in which a thread was kept from the CPU. The viewer has a red lane for this name. */
#define GAP_SCHEMA "BHR-detected hang"

struct profile_schema {
    const char *name;
    const char *label; /* a template such as "{marker.data.text}" for chart and table, or NULL */
    unsigned display;
    GArray *fields; /* struct profile_field */
};

enum value_type {
    VALUE_NUMBER,
    VALUE_STRING, /* also for fields that the files store as string indexes */
    VALUE_BOOLEAN,
    VALUE_CLUES, /* see clues.h */
};

struct profile_value {
    const char *key;
    enum value_type type;
    union {
        double number;
        const char *string;
        bool boolean;
        struct clue_span clues;
    };
};

/* The viewer's numbering. */
enum profile_phase {
    PHASE_INSTANT,
    PHASE_INTERVAL,
    PHASE_OPEN,  /* no end is known */
    PHASE_CLOSE, /* no start is known */
};

/* The stack shown with a marker. */
struct profile_cause {
    uint32_t stack;
    int32_t tid; /* the thread that captured it */
    double time;
};

#define CAUSE_THREAD_KEY "stackThread" /* a marker's value that names that thread */

struct profile_marker {
    const char *name;
    double start, end;
    uint32_t schema;      /* PROFILE_NONE if it has no payload */
    uint32_t cause;       /* index into causes */
    uint32_t first_value; /* index into values */
    uint16_t category;
    uint8_t value_count;
    uint8_t phase;
};

/* The kernel's byte counts for a whole life, and how much of them was not seen; or NAN. */
struct process_io {
    bool is_followed; /* its files were recorded */
    double read, written, unseen_read, unseen_written;
};

struct profile_process {
    int32_t pid;
    int32_t parent_pid; /* 0 if unknown */
    const char *id;     /* unique in the profile: the pid, or "123.1" for a reused one */
    const char *name;
    const char *type;    /* chosen by the program */
    const char *command; /* the arguments of its last image, quoted for a shell */
    double start, end;   /* end is NAN if it outlived the recording */
    double nice;         /* the last value seen */
    double exit_code, exit_signal;
    const char *host;
    double rank;
    double peak_memory;         /* the most bytes that it has had resident */
    double unexplained_memory;  /* the part of those that its allocations do not account for */
    double allocation_interval; /* in bytes; NAN unless allocations were asked for */
    const char *unseen_heap;    /* why they are missing all the same, or NULL */
    Column *allocations;        /* struct profile_allocation, by start; NULL if there are none */
    struct process_io io;
};

struct profile_thread {
    uint32_t process;
    int32_t tid;
    const char *name;
    bool is_main;        /* exactly one thread in each process */
    bool starts_visible; /* in the viewer */
    double start, end;   /* end is NAN if it outlived the recording */
    Column *samples;     /* struct profile_sample, by time */
    Column *markers;     /* struct profile_marker */
    Column *wakes;       /* struct profile_wake, by time; NULL if there are none */
    GArray *legs;        /* struct profile_range: when the critical path is here; NULL if never */
    GArray *files;       /* struct file_total; NULL if there are none */
    /* NULL unless a reader pooled the samples of many threads: this one's time in each state. */
    double *pooled_times;
    Column *outline; /* with pooled_times: what thread_timed_samples() gives */
};

struct profile_point {
    double time, level;
};

#define COUNTER_OF_MACHINE "Of the whole machine" /* the description of such a counter */

/* A quantity over time. Points are levels, not changes. */
struct profile_counter {
    uint32_t process;
    const char *name, *description, *color;
    const char *unit; /* "bytes", "percent" (a level of 1 is 100%) or "" */
    Column *points;   /* struct profile_point, by time */
};

struct profile_range {
    double start, end;
};

#define SECTION_FILTER "Filter"               /* what a filtered profile is limited to */
#define SECTION_MISSING_NAMES "Missing names" /* each label is a library's path */

/* A line of the viewer's information panel (meta.extra). */
struct profile_fact {
    const char *section, *label, *value;
};

struct profile_meta {
    double start_time; /* Unix time in milliseconds */
    double start, end; /* what the profile covers; start is past 0 once history has been dropped */
    double interval;
    double sample_period; /* the running time for each sample that was really taken */
    bool has_states; /* weights are wall-clock time and leaves give states: false for Firefox's */
    const char *product, *command, *engine;
    const char *host, *os, *cpu_name;
    double rank, physical_cpus, logical_cpus;
    double usable_cpus; /* by the first process's affinity and quota */
    double segment;     /* its number, if it is one of the consecutive parts of a recording */
    double dropped_records, dropped_markers;
    double skipped; /* from the start of the file that was read to that of this selection */
    bool is_by_root, is_timer_chosen;
    bool is_path_fixed; /* a filter took away what a new walk would need */
    int format_version; /* of the file that was read; 0 if Setae did not write one */
};

struct profile {
    struct profile_meta meta;
    GArray *categories, *libraries, *functions, *frames, *stacks;
    GArray *schemas, *counters;
    Column *processes, *threads, *values, *causes;
    GArray *findings, *clues, *facts;
    uint32_t clues_taken;
    GArray *pauses; /* struct profile_range */
    struct profile_indexes *indexes;
};

#define profile_category_at(p, i) (&g_array_index((p)->categories, struct profile_category, i))
#define profile_library_at(p, i) (&g_array_index((p)->libraries, struct profile_library, i))
#define profile_function_at(p, i) (&g_array_index((p)->functions, struct profile_function, i))
#define profile_frame_at(p, i) (&g_array_index((p)->frames, struct profile_frame, i))
#define profile_stack_at(p, i) (&g_array_index((p)->stacks, struct profile_stack, i))
#define profile_schema_at(p, i) (&g_array_index((p)->schemas, struct profile_schema, i))
#define profile_process_at(p, i) (&g_array_index((p)->processes, struct profile_process, i))
#define profile_thread_at(p, i) (&g_array_index((p)->threads, struct profile_thread, i))
#define profile_counter_at(p, i) (&g_array_index((p)->counters, struct profile_counter, i))

/* Empty but for the built-in categories; every figure in meta is NAN, and has_states is set. */
struct profile *profile_create(void);
void profile_destroy(struct profile *profile);
typedef struct profile Profile; /* for g_autoptr() */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Profile, profile_destroy)

/* Takes any bytes and repairs them. NULL stays NULL. */
const char *profile_intern(struct profile *profile, const char *bytes);

/* These return the index of an equal entry, adding it if need be. They intern its strings. */
uint32_t profile_add_category(struct profile *profile, const char *name, const char *color);
uint32_t profile_add_library(struct profile *profile, const struct profile_library *library);
uint32_t profile_add_function(struct profile *profile, const struct profile_function *function);
uint32_t profile_add_frame(struct profile *profile, const struct profile_frame *frame);
uint32_t profile_add_stack(struct profile *profile, uint32_t parent, uint32_t frame);
/* For tables that hold few repeats: saves the time and memory of looking for an equal entry. */
uint32_t profile_append_stack(struct profile *profile, uint32_t parent, uint32_t frame);
/* The same stack as an estimate. */
uint32_t profile_add_estimate(struct profile *profile, uint32_t stack);
/* A frame with only a name: a label, or one of the FRAME_ names. */
uint32_t profile_add_named_frame(struct profile *profile, const char *name, uint32_t category);
/* The first schema of a name wins. */
uint32_t profile_add_schema(struct profile *profile, const char *name, const char *label,
                            unsigned display, const struct profile_field *fields, size_t count);
uint32_t profile_add_fixed_schema(struct profile *profile, const struct fixed_schema *schema);

/* These append an entry in which all else is unknown or empty, and return its index. */
uint32_t profile_add_process(struct profile *profile, int32_t pid); /* gives it its unique id */
uint32_t profile_add_thread(struct profile *profile, uint32_t process, int32_t tid);
uint32_t profile_add_counter(struct profile *profile, uint32_t process, const char *name);

/* Fills in the marker's cause and values, interning every string. `cause` may be NULL. */
void profile_add_marker(struct profile *profile, uint32_t thread, struct profile_marker marker,
                        const struct profile_cause *cause, const struct profile_value *values,
                        size_t value_count);
void profile_add_fact(struct profile *profile, const char *section, const char *label,
                      const char *format, ...) G_GNUC_PRINTF(4, 5);

/* A filter may leave a process any thread as its main one. */
bool is_true_main_thread(const struct profile *profile, const struct profile_thread *thread);

/* "Filtered: only some threads.", newly allocated; or NULL for a whole recording. */
char *profile_filter_text(const struct profile *profile);

/* Leaves each process one main thread: the first that claims to be, or else its first. */
void profile_settle_main_threads(struct profile *profile);

/* Whether the viewer reads this key of any payload as a time. */
bool is_payload_time(const char *key);

/* The state that a stack's leaf gives. */
enum thread_state profile_stack_state(const struct profile *profile, uint32_t stack);
/* The same, but in Firefox's files, which have no states, the Idle category counts as blocked. */
enum thread_state profile_apparent_state(const struct profile *profile, uint32_t stack);
/* "running", "blocked"... */
const char *thread_state_name(enum thread_state state);
/* The same, but "idle" and "sampled" for a profile without states. */
const char *profile_state_name(const struct profile *profile, enum thread_state state);

/* For each process, a list of its struct profile_thread, in order. */
GSList **profile_threads_by_process(const struct profile *profile);
void profile_free_thread_lists(const struct profile *profile, GSList **lists);

/* Source text that travels with the profile. The getter takes an interned name; NULL if none. */
void profile_set_source(struct profile *profile, const char *file, const char *text);
const char *profile_source(const struct profile *profile, const char *file);

static inline const struct profile_frame *profile_leaf_frame(const struct profile *profile,
                                                             uint32_t stack)
{
    return profile_frame_at(profile, profile_stack_at(profile, stack)->frame);
}

/* The stack was not seen then: it is borrowed from another moment, or its samples are in doubt. */
static inline bool profile_stack_is_estimated(const struct profile *profile, uint32_t stack)
{
    return profile_leaf_frame(profile, stack)->is_estimated;
}

static inline const struct profile_function *profile_leaf_function(const struct profile *profile,
                                                                   uint32_t stack)
{
    return profile_function_at(profile, profile_leaf_frame(profile, stack)->function);
}

/* Its own samples, in time order. In a very large pooled profile, one may stand for several. */
static inline const Column *thread_timed_samples(const struct profile_thread *thread)
{
    return thread->outline ? thread->outline : thread->samples;
}

/* NULL for a function that is in no library. */
const char *profile_library_name(const struct profile *profile, uint32_t function);

/* The part of a life that the profile covers. Either end may be NAN. */
double profile_lifetime(const struct profile *profile, double start, double end);

/* A marker's extent, in which an end that is not known is the profile's own. */
struct profile_range profile_marker_range(const struct profile *profile,
                                          const struct profile_marker *marker);

/* Declares `item`, a pointer to each value of a marker. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `item` is a name being declared */
#define FOR_EACH_VALUE(item, profile, marker)                                     \
    for (const struct profile_value *                                             \
             item = (marker)->value_count                                         \
                        ? &g_array_index((profile)->values, struct profile_value, \
                                         (marker)->first_value)                   \
                        : NULL,                                                   \
            *item##_end = item ? item + (marker)->value_count : NULL;             \
         item != item##_end; item++)
/* NOLINTEND(bugprone-macro-parentheses) */
