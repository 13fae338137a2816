/* One frame's registers. */
#pragma once

#include "common/events/stack.h"

struct frame_state {
    uint64_t pc;
    uint64_t registers[SNAPSHOT_REGISTER_COUNT]; /* sp among them */
    uint32_t known;
    bool pc_is_return_address;
    bool was_interrupted;    /* it did not stop at a call, so it may be in a prologue or epilogue */
    bool is_in_record_chain; /* its callee had no table either, and kept a frame record */
    bool sp_is_lower_bound;  /* its callee was left by a frame record that may lie anywhere in it */
};

static inline bool state_get(const struct frame_state *state, uint64_t number, uint64_t *value)
{
    if (number >= SNAPSHOT_REGISTER_COUNT || !(state->known >> number & 1))
        return false;
    *value = state->registers[number];
    return true;
}

static inline void state_set(struct frame_state *state, unsigned number, uint64_t value)
{
    state->registers[number] = value;
    state->known |= UINT32_C(1) << number;
}
