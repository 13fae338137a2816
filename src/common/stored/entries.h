/*
 * The history's stored form, which is also the journal's: a stream of little-endian entries for
 * each share. They are read one after the other, in the order of the shares.
 *
 * ENTRY_CHUNK begins a chunk, which refers to nothing before it. Strings, modules, frames, nodes,
 * waits and schemas are numbered from 1 in the order in which their chunk defines them, and 0 is
 * none. Tasks are known by their serials, and a task's last entry is the truth. Only SHARE_TIME
 * describes them, so the other shares may name a task that has been dropped.
 *
 * Journals outlive versions: types may be added, and fields appended to entries without a tail,
 * but nothing here may change its meaning. A reader skips the types it does not know.
 */
#pragma once

#include <assert.h>
#include <stdint.h>

#include "common/events/share.h"
#include "common/wire/files.h"

enum entry_type {
    ENTRY_CHUNK = 1, /* detail: its share */
    ENTRY_CLOCK,
    ENTRY_STRING,
    ENTRY_MODULE,
    ENTRY_FRAME,
    ENTRY_LABEL, /* numbered among the frames */
    ENTRY_NODE,
    ENTRY_WORDED_WAIT,
    ENTRY_PROCESS,
    ENTRY_THREAD,
    ENTRY_STRETCH,
    ENTRY_ONGOING, /* a stretch that lasts until the thread's next one, or the last clock */
    ENTRY_SCHEMA,
    ENTRY_MARKER,
    ENTRY_COUNTER,
    ENTRY_CPU_LOAD,
    ENTRY_OUTSIDER,
    ENTRY_TROUBLE,
    ENTRY_PAUSE,
    ENTRY_SCRIPT, /* numbered among the frames */
    ENTRY_BLOCK = 40,
    ENTRY_HEAP,
    ENTRY_WAIT, /* numbered along with the worded ones */
    ENTRY_BIRTH,
    ENTRY_FILE_CALL,
    ENTRY_FILE_TOTAL,
    ENTRY_EDGE = 60,
    ENTRY_DEADLINE,
};

#define ENTRY_ALIGNMENT 4
#define ENTRY_MAX_STRING 65536

struct entry_header {
    uint8_t type;
    uint8_t detail; /* a small field, named by each type */
    uint16_t words; /* the size, header and tail included, in units of ENTRY_ALIGNMENT */
};

#define ENTRY(name, size, ...)                                                         \
    struct __attribute__((packed, aligned(ENTRY_ALIGNMENT), may_alias)) entry_##name { \
        struct entry_header header;                                                    \
        __VA_ARGS__                                                                    \
    };                                                                                 \
    static_assert(sizeof(struct entry_##name) == (size), "the layout is fixed")

/* clang-format off */

/* All that happened before `time` is stored. */
ENTRY(clock, 12,
    uint64_t time;
);

/* Tail: the bytes and a NUL. */
ENTRY(string, 8,
    uint32_t size;
);

/* Detail: enum module_kind. */
ENTRY(module, 20,
    uint32_t path, build_id;
    uint64_t stamp;
);

ENTRY(frame, 16,
    uint32_t module;
    uint64_t address;
);

/* `site` is the frame in which the label was made, or 0. */
ENTRY(label, 20,
    uint32_t name, category, color, site;
);

/* Detail: enum script_language. The function is defined at `first_line`, and is now at `line`. */
ENTRY(script, 20,
    uint32_t name, file, first_line, line;
);

ENTRY(node, 12,
    uint32_t parent, frame;
);

/* Only in journal 1. Detail: enum wait_kind. */
ENTRY(worded_wait, 16,
    uint32_t call, object;
    int32_t holder_tid;
);

/* Detail: enum wait_kind. `variable` is a frame. Tail: a stored_object for each. */
ENTRY(wait, 32,
    uint32_t call, variable, peer, waker;
    uint64_t woken_at;
    uint8_t ending, has_timeout;
    uint16_t unnamed_objects;
);

/* Of the wait that was defined last. */
ENTRY(deadline, 12,
    uint64_t time;
);

/* Detail: enum object_kind. See struct event_edge. */
ENTRY(edge, 28,
    uint32_t thread, giver;
    uint64_t time, given_at;
);

ENTRY(birth, 12,
    uint32_t thread, creator;
);

enum { PROCESS_EXISTED = 1, PROCESS_HAS_STATUS = 2 };

/* Detail: the flags above. */
ENTRY(process, 72,
    uint32_t serial;
    int32_t pid, parent_pid, wait_status;
    uint32_t name, type, arguments;
    uint64_t start, end, exec_time;
    uint64_t quota_allowance, quota_period;
);

ENTRY(thread, 56,
    uint32_t serial, process;
    int32_t tid;
    uint32_t name, cpus;
    int16_t nice, policy;
    int32_t realtime_priority;
    uint64_t start, end, priority_time;
);

enum { STACK_TRUNCATED = 1, STACK_IN_KERNEL = 2, STACK_ABSENT = 4, STACK_OF_LIKENESS = 8,
       STACK_ESTIMATED = 16,
 STACK_CASTS_DOUBT = 32 };

/* Detail: enum activity. With STACK_ABSENT, `node` is the string that says why. */
ENTRY(stretch, 36,
    uint32_t thread, node, wait;
    uint16_t stack_flags;
    int16_t cpu;
    uint64_t start, duration;
);

/* Detail: the number of fields. Tail: a stored_field for each. */
ENTRY(schema, 8,
    uint32_t name;
);

enum { MARKER_HAS_DETAILS = 0x40, MARKER_ENDS_FLOW = 0x80, MARKER_PHASE_MASK = 0x3f };

/*
 * Detail: enum marker_phase and the flags above. Tail, with MARKER_HAS_DETAILS: marker_details,
 * then a stored_value for each field of the schema.
 */
ENTRY(marker, 40,
    uint32_t thread, name, category, color, text;
    uint64_t start, end;
);

/* Detail: enum counter_unit. Process 0 is the machine. */
ENTRY(counter, 28,
    uint32_t process, name;
    uint64_t time;
    double level;
);

ENTRY(cpu_load, 32,
    int32_t cpu;
    uint64_t start, end;
    float idle, steal;
);

ENTRY(outsider, 40,
    int32_t pid, cpu;
    uint32_t name;
    uint64_t start, end, run_time;
);

enum { TROUBLE_NO_ROOM = 0x40, TROUBLE_LATE = 0x80 };

/* Detail: enum loss_kind, TROUBLE_NO_ROOM plus a share, or TROUBLE_LATE. */
ENTRY(trouble, 28,
    uint64_t start, end, count;
);

/* `end` is UINT64_MAX until a later entry with the same start gives it. */
ENTRY(pause, 20,
    uint64_t start, end;
);

enum { BLOCK_IS_REGION = 0x20, BLOCK_IS_MAPPING = 0x40, BLOCK_IS_REMNANT = 0x80 };

/* A sampled allocation, whose last entry is the truth. Detail: the stack's flags, and the above. */
ENTRY(block, 56,
    uint32_t process, thread, node;
    uint64_t id, start, end, size, bytes;
);

/* `obstacle` is the string that says why the process's allocator cannot be seen, or 0. */
ENTRY(heap, 12,
    uint32_t process, obstacle;
);

/* Detail: enum file_operation. */
ENTRY(file_call, 44,
    uint32_t thread, path, node;
    uint16_t stack_flags, is_miss;
    uint64_t start, end, bytes;
);

/* A thread's calls between two times, those with an entry of their own included. */
ENTRY(file_total, 68,
    uint32_t thread, path;
    uint64_t first, last, sums[FILE_SUM_COUNT];
);

/* clang-format on */

#define ENTRY_PART __attribute__((packed, aligned(ENTRY_ALIGNMENT), may_alias))

struct ENTRY_PART stored_field {
    uint32_t key, label;
    uint16_t format, graph;
};

struct ENTRY_PART stored_object {
    uint64_t id;
    uint32_t name;
    int32_t descriptor;
    uint16_t kind, is_output;
};

struct ENTRY_PART marker_details {
    uint64_t pair_id, flow, stack_time;
    int32_t peer_pid, stack_tid;
    uint32_t schema, node, stack_flags, stack_thread_name;
};

struct ENTRY_PART stored_value {
    uint32_t is_set, string;
    double number;
};

static_assert(sizeof(struct stored_field) == 12 && sizeof(struct marker_details) == 48 &&
                  sizeof(struct stored_value) == 16 && sizeof(struct stored_object) == 20,
              "the layout is fixed");
