/* Sampled allocations: as a program reports them, and as blocks with a life. */
#pragma once

#include "common/events/stack.h"

enum allocation_kind {
    ALLOCATION_MADE,
    ALLOCATION_FREED,
    ALLOCATION_MAPPED,
    ALLOCATION_UNMAPPED, /* any range, which may cut through mappings */
};

struct event_allocation {
    enum allocation_kind kind;
    uint64_t place; /* a number that no other live block of the process has, or an address */
    uint64_t size;
    union {
        struct {
            uint64_t bytes; /* that the sample stands for */
            const struct snapshot *snapshot;
        };
        struct {
            uint64_t new_place, new_size; /* of an unmapped range that was moved; or 0 */
        };
    };
};

struct block {
    uint64_t id;              /* never reused in a recording */
    uint32_t process, thread; /* serials; the thread's is 0 if unknown */
    uint64_t start, end;      /* end is TIME_NEVER until it is freed */
    uint64_t size, bytes;
    struct stack *stack; /* may be NULL */
    bool is_remnant;     /* of a mapping that was cut, and so no new allocation */
};
