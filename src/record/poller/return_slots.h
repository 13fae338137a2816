/* Where a stack's return addresses lay. One that is gone from there shows that its call is over. */
#pragma once

#include "common/events/stack.h"

#define MOST_RETURN_SLOTS 24
#define RETURN_SLOTS_SPAN 8192

struct return_slot {
    uint64_t address, value;
};

/* The innermost ones, from the leaf outwards, within RETURN_SLOTS_SPAN. Returns how many. */
unsigned return_slots_find(const struct snapshot *snapshot, const struct stack *stack,
                           struct return_slot slots[MOST_RETURN_SLOTS]);

static inline bool snapshot_holds(const struct snapshot *snapshot, struct return_slot slot)
{
    uint64_t value;
    return slot.address >= snapshot->sp && snapshot_read(snapshot, slot.address, &value) &&
           value == slot.value;
}
