/* Evaluates the DWARF expressions of unwind rules. */
#pragma once

#include <elfutils/libdw.h>

#include "code/unwind/state.h"

struct expression_context {
    const struct snapshot *snapshot;
    const struct frame_state *state;
    uint64_t cfa;
};

/* *is_value tells a value from the address of one. Fails on whatever is not in the snapshot. */
bool expression_evaluate(const struct expression_context *context, const Dwarf_Op *operations,
                         size_t count, uint64_t *result, bool *is_value);
