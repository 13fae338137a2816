/* Goes from one frame to its caller's. */
#pragma once

#include "unwind/address_space.h"
#include "unwind/native_frame.h"
#include "unwind/rule.h"
#include "unwind/state.h"

/* What stays the same while one snapshot is unwound. */
struct walk {
    const struct snapshot *snapshot;
    const struct cpu *cpu;
    struct address_space *space;
    struct rule_cache *rules;
};

enum step_result {
    STEP_DONE,
    STEP_AT_ROOT,
    STEP_NEEDS_FRAME_POINTER, /* the rule is known, but that register's value is not */
    STEP_PAST_COPY,           /* the stack goes on where it was not copied */
    STEP_IN_UNKNOWN_CODE,
    STEP_FAILED,
};

/* Describes the frame of *state in *frame. With STEP_DONE, *state is then the caller's. */
enum step_result step(const struct walk *walk, struct frame_state *state,
                      struct native_frame *frame);

struct call_site {
    bool is_code; /* false if the address is in no known mapping */
    bool is_readable;
    enum call_kind kind;
    uint64_t target; /* of a direct call */
};

/* The call that would return to `address`. */
struct call_site call_site_before(const struct walk *walk, uint64_t address);
