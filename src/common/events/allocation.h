/* Sampled allocations: as a program reports them, and as blocks with a life. */
#pragma once

#include "common/events/stack.h"

enum allocation_kind {
    ALLOCATION_MADE,
    ALLOCATION_FREED,
    ALLOCATION_MAPPED,
    ALLOCATION_RESERVED, /* a region, which its owner hands out piece by piece */
    ALLOCATION_UNMAPPED, /* any range, which may cut through mappings */
    ALLOCATION_OVERLAID, /* the same, but a region stays whole */
};

struct event_allocation {
    enum allocation_kind kind;
    uint64_t place; /* a number that no other live block of the process has, or an address */
    uint64_t size;
    uint64_t bytes;                  /* that the sample stands for */
    const struct snapshot *snapshot; /* may be NULL */
    uint64_t new_place, new_size;    /* of an unmapped range that was moved; or 0 */
};

/* One of the kernel's mappings, and how much of it is resident and no copy of a file. */
struct resident_span {
    uint64_t start, end, bytes;
};

struct event_residence {
    const struct resident_span *spans; /* by address */
    size_t count;
};

struct block {
    uint64_t id;              /* never reused in a recording */
    uint32_t process, thread; /* serials; the thread's is 0 if unknown */
    uint64_t start, end;      /* end is TIME_NEVER until it is freed */
    uint64_t size, bytes;     /* a region's bytes are those that are resident */
    struct stack *stack;      /* may be NULL */
    bool is_remnant;          /* of a mapping that was cut or measured, and so no new allocation */
    bool is_mapping, is_region;
};
