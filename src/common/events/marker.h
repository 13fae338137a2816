/* Markers and counters, as a program emits them. Enum values are stored in journals. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/events/share.h"
#include "common/events/stack.h"

#define MARKER_MAX_FIELDS 16

enum field_format {
    FIELD_INTEGER,
    FIELD_DECIMAL,
    FIELD_BYTES,
    FIELD_DURATION,   /* nanoseconds */
    FIELD_PERCENTAGE, /* 0 to 1 */
    FIELD_STRING,
};

enum field_graph {
    GRAPH_NONE,
    GRAPH_BAR,
    GRAPH_LINE,
    GRAPH_LINE_FILLED,
};

struct marker_field {
    const char *key;
    const char *label; /* NULL: the key */
    enum field_format format;
    enum field_graph graph;
};

struct marker_schema {
    uint32_t id; /* from 1; within a recording, equal ids mean equal content */
    const char *name;
    uint32_t field_count;
    struct marker_field fields[MARKER_MAX_FIELDS];
};

struct marker_value {
    bool is_set;
    double number;
    const char *string; /* for FIELD_STRING */
};

enum marker_phase {
    MARKER_INSTANT,  /* at start */
    MARKER_INTERVAL, /* from start to end */
    MARKER_BEGIN,    /* at start, until the MARKER_END of the same process and pair_id */
    MARKER_END,      /* at end, on any thread */
    MARKER_SEND,     /* at start; joins the MARKER_RECEIVE of the same name and pair_id */
    MARKER_RECEIVE,
};

struct marker {
    enum marker_phase phase;
    const char *name;
    const char *category; /* this and every later pointer may be NULL */
    const char *color;    /* of the category: one of the viewer's colour names */
    const char *text;
    uint64_t start, end;
    int32_t target_tid; /* the thread that shows it; 0 for the one that emitted it */
    uint64_t pair_id;
    int32_t peer_pid; /* the other end of a send or receive; 0 if the program did not say */
    uint64_t flow;    /* 0 for none */
    bool ends_flow;
    const struct marker_schema *schema;
    const struct marker_value *values; /* one for each field of the schema */
    const struct snapshot *stack;
    int32_t stack_tid;             /* the thread that captured it */
    const char *stack_thread_name; /* its name then: the thread may be long gone */
};

enum counter_unit {
    UNIT_NUMBER,
    UNIT_BYTES,
    UNIT_SHARE,       /* 1 is 100% */
    UNIT_PEAK_MEMORY, /* no track, but a figure of the process: its highest level counts */
};

/* The kernel's counts for a process, and the children that it has waited for. */
#define COUNTER_NAME_READ "Bytes read"
#define COUNTER_NAME_WRITTEN "Bytes written"

struct counter_change {
    const char *name;
    enum counter_unit unit;
    bool is_absolute; /* a gauge's new level, or else an amount to add */
    double value;
    enum history_share share; /* SHARE_COUNTERS for the program's own */
};

#define COUNTER_NAME_RESIDENT "Resident memory"
#define FIGURE_NAME_FILE_MEMORY "Resident files"        /* code and shared memory too */
#define FIGURE_NAME_INHERITED_MEMORY "Inherited memory" /* at a fork */

static inline struct counter_change memory_figure(const char *name, double bytes)
{
    return (struct counter_change){name, UNIT_PEAK_MEMORY, true, bytes};
}
#define peak_memory_counter(bytes) memory_figure("Peak resident memory", bytes)
