/*
 * The records in the rings. Each starts with a record_header; strings end in NUL. Process and
 * thread ids are those that the writer sees.
 */
#pragma once

#include "common/wire/files.h"
#include "common/wire/notes_kind.h"
#include "common/wire/obstacle.h"
#include "common/wire/ring.h"
#include "common/wire/touch.h"

#define WIRE_MAX_STACK (64u << 10)
#define WIRE_MAX_NOTES (24u << 10)
#define WIRE_MAX_ARGUMENTS (32u << 10)
#define WIRE_MAX_NAME 127u
#define WIRE_MAX_TEXT 1023u
#define WIRE_MAX_FIELDS 16u
#define WIRE_MAX_BUILD_ID 32u
#define WIRE_MAX_RECORD (112u << 10)
#define WIRE_UNKNOWN UINT64_MAX

enum record_type {
    /* In lanes. A "child" record's tid is the pid of a child of the writer. */
    RECORD_SAMPLE = 1,    /* record_sample */
    RECORD_THREAD_START,  /* record_start */
    RECORD_PROCESS_START, /* record_start */
    RECORD_CHILD_START,   /* record_start */
    RECORD_IMAGE,         /* record_image */
    RECORD_EXEC_ATTEMPT,  /* record_image */
    RECORD_CHILD_ATTEMPT, /* record_image */
    RECORD_EXEC_FAILURE,  /* the header alone; of a child, unless its tid is the writer's pid */
    RECORD_SAMPLER,       /* record_value: an obstacle */
    RECORD_MAP,           /* record_map */
    RECORD_UNMAP,         /* record_map */
    RECORD_THREAD_NAME,   /* record_text */
    RECORD_PROCESS_NAME,  /* record_text */
    RECORD_PROCESS_TYPE,  /* record_text */
    RECORD_ACCOUNTING,    /* record_accounting */
    RECORD_THREAD_END,    /* the header alone */
    RECORD_EXIT,          /* record_value: a wait status, or -1 if libc does not tell it */
    RECORD_CHILD_EXIT,    /* record_value: a wait status */
    RECORD_SCHEMA,        /* record_schema */
    RECORD_TOUCH,         /* record_touch */
    RECORD_CALL,          /* record_call */

    /* In marker rings */
    RECORD_PLAIN_MARK, /* record_text */
    RECORD_PLAIN_SPAN, /* record_span */
    RECORD_MARKER,     /* record_marker */
    RECORD_COUNTER,    /* record_counter */

    /* In lanes, about memory */
    RECORD_PEAK_MEMORY = 64, /* record_value: bytes */
    RECORD_HEAP,             /* record_value: a heap_sight */
    RECORD_ALLOCATION,       /* record_allocation */
    RECORD_FREE,             /* record_value: the allocation's place */
    RECORD_INHERITED_MEMORY, /* record_value: the bytes that were resident after a fork */
    RECORD_MAPPING,          /* record_allocation */
    RECORD_REGION,           /* record_allocation, without bytes */
    RECORD_OVERLAY,          /* record_unmapping: something else was mapped in the range's place */
    RECORD_UNMAPPING,        /* record_unmapping */

    /* In lanes, about files */
    RECORD_FILE_CALL, /* record_file_call */
    RECORD_KERNEL_IO, /* record_kernel_io */
};

/* Followed by `size` bytes: the stack, and then `notes_size` of script notes. */
struct wire_stack {
    uint64_t pc, sp;
    uint64_t bytes_address;
    uint64_t registers[32]; /* by DWARF number */
    uint32_t known_registers;
    uint32_t size, notes_size;
    uint32_t notes_kind;
};

/* A stack taken by a library call, so its pc is a return address. */
struct wire_capture {
    uint64_t ticks;
    int32_t tid;
    char thread_name[68];
    struct wire_stack stack;
};

struct record_sample {
    struct record_header header;
    uint32_t overruns; /* timer periods that passed with no signal of their own */
    int16_t cpu;
    uint16_t after_system_call;
    struct wire_stack stack;
};

struct record_start {
    struct record_header header;
    uint64_t birth_ticks;
    uint64_t age; /* in ns: it was born at least this long before birth_ticks */
    int32_t parent_pid, parent_tid;
    char name[16]; /* empty: its creator's */
};

struct record_image {
    struct record_header header;
    uint32_t obstacle; /* why the runtime will not be in it, if that is known */
    uint32_t arguments_size;
    char name[16];
    char arguments[]; /* in an attempt, followed by the file's absolute path, which may be empty */
};

struct record_value {
    struct record_header header;
    int64_t value;
};

struct record_text {
    struct record_header header;
    char text[];
};

struct record_map {
    struct record_header header;
    uint64_t start, end, file_offset;
    uint64_t build_id_size;
    uint8_t build_id[WIRE_MAX_BUILD_ID];
    char path[];
};

enum wire_run_state {
    WIRE_ON_CPU, /* the thread read its own clock */
    WIRE_RUNNABLE,
    WIRE_ASLEEP,
    WIRE_OFF_CPU, /* one of those two */
};

struct record_accounting {
    struct record_header header;
    uint64_t run_time, sleeps; /* the second may be WIRE_UNKNOWN */
    uint32_t run_state;
    int32_t cpu;
};

struct record_touch {
    struct record_header header;
    struct touch touch;
};

enum call_flag {
    CALL_WAS_BLOCKED = 1 << 0, /* a picked call stands for time in this state */
    CALL_WAS_STARVED = 1 << 1,
    CALL_IS_OUTPUT = 1 << 2,
    CALL_WAS_RUNNING = 1 << 3,
    CALL_IS_DUE_FROM_START = 1 << 4,
    CALL_IS_DUE_FROM_END = 1 << 5,
};

/*
 * A call that can wait, which has just returned. A long one stands for itself, and has the
 * thread's totals. The others are picked by their length, and stand for `weight`.
 */
struct record_call {
    struct record_header header;
    uint64_t start_ticks, weight_ticks;
    int64_t deadline; /* when its timeout was due, in ns from the moment that a flag names */
    uint64_t running; /* within it, or WIRE_UNKNOWN */
    uint64_t run_time, sleeps;
    uint64_t function;    /* libc's, which the stack lacks */
    uint64_t inode;       /* of the descriptor */
    struct touch subject; /* what it waited on */
    struct touch cause;   /* what ended it */
    int32_t descriptor;   /* -1 for none */
    uint16_t system_call, flags;
    struct wire_stack stack;
};

/* The strings are the name, and then the key and label of each field. */
struct record_schema {
    struct record_header header;
    uint32_t number; /* from 1, within the process */
    uint32_t field_count;
    uint8_t formats[WIRE_MAX_FIELDS]; /* enum setae_format */
    uint8_t graphs[WIRE_MAX_FIELDS];  /* enum setae_graph */
    char strings[];
};

struct record_span {
    struct record_header header;
    uint64_t start_ticks;
    char name[];
};

/*
 * Followed by a double for each bit of number_fields; then the name, category, colour and text,
 * and a string for each bit of string_fields; then, aligned, a wire_capture if has_stack is set.
 */
struct record_marker {
    struct record_header header;
    uint64_t start, end; /* CLOCK_MONOTONIC; 0 if not given */
    uint64_t pair_id, flow;
    int32_t target_tid, peer_pid;
    uint32_t schema; /* 0 for none */
    uint16_t number_fields, string_fields;
    uint8_t phase; /* enum setae_phase */
    uint8_t ends_flow, has_stack;
    uint8_t unused[5];
};

struct record_counter {
    struct record_header header;
    double value;
    uint32_t is_absolute, counts_bytes;
    char name[];
};

enum heap_sight {
    HEAP_SEEN = 1,
    HEAP_BUILT_IN, /* the executable defines malloc(), so only its mappings are seen */
    HEAP_STATIC,
    HEAP_GO,
    HEAP_REFUSED,
    HEAP_SIGHT_END,
};

/* Followed by a wire_capture. */
struct record_allocation {
    struct record_header header;
    uint64_t place;       /* a number that no other live block has, or a mapping's address */
    uint64_t size, bytes; /* its own, and what it stands for */
};

/* A move may be followed by a wire_capture. */
struct record_unmapping {
    struct record_header header;
    uint64_t start, size;
    uint64_t new_start, new_size; /* 0 unless it was moved or resized */
};

/* Followed by the path; then, aligned, a wire_capture if it is to be a marker. */
struct record_file_call {
    struct record_header header;
    uint64_t sums[FILE_SUM_COUNT];
    uint32_t operation, has_stack;
};

/* The kernel's count for the process, and the children that it has waited for. */
struct record_kernel_io {
    struct record_header header;
    uint64_t read, written;
};

_Static_assert(sizeof(struct record_file_call) == 64, "wire layout");
_Static_assert(sizeof(struct record_kernel_io) == 32, "wire layout");
_Static_assert(sizeof(struct record_allocation) == 40, "wire layout");
_Static_assert(sizeof(struct record_unmapping) == 48, "wire layout");
_Static_assert(sizeof(struct wire_stack) == 296, "wire layout");
_Static_assert(sizeof(struct wire_capture) == 376, "wire layout");
_Static_assert(sizeof(struct record_sample) == 320, "wire layout");
_Static_assert(sizeof(struct record_start) == 56, "wire layout");
_Static_assert(sizeof(struct record_image) == 40, "wire layout");
_Static_assert(sizeof(struct record_value) == 24, "wire layout");
_Static_assert(sizeof(struct record_text) == 16, "wire layout");
_Static_assert(sizeof(struct record_map) == 80, "wire layout");
_Static_assert(sizeof(struct record_accounting) == 40, "wire layout");
_Static_assert(sizeof(struct record_touch) == 40, "wire layout");
_Static_assert(sizeof(struct record_call) == 136 + sizeof(struct wire_stack), "wire layout");
_Static_assert(sizeof(struct record_schema) == 56, "wire layout");
_Static_assert(sizeof(struct record_span) == 24, "wire layout");
_Static_assert(sizeof(struct record_marker) == 72, "wire layout");
_Static_assert(sizeof(struct record_counter) == 32, "wire layout");
