/* Goes from one frame to its caller's. */
#pragma once

#include "code/unwind/address_space.h"
#include "code/unwind/native_frame.h"
#include "code/unwind/rule_cache.h"
#include "code/unwind/state.h"

enum step_result {
    STEP_DONE,
    STEP_AT_ROOT,
    STEP_NEEDS_FRAME_POINTER, /* the rule is known, but that register's value is not */
    STEP_PAST_COPY,           /* the stack goes on where it was not copied */
    STEP_IN_UNKNOWN_CODE,
    STEP_FAILED,
};

/* What stays the same while one snapshot is unwound. */
struct walk {
    const struct snapshot *snapshot;
    const struct cpu *cpu;
    struct address_space *space;
    struct rule_cache *rules;
    /* NULL if such code ends the walk. `gap` is the stretch without tables that holds the pc. */
    enum step_result (*without_table)(const struct walk *walk, struct address_range gap,
                                      const struct frame_state *state, struct frame_state *caller,
                                      uint64_t *cfa);

    /*
     * NULL, or a language's way through the code that its runtime has made. It is offered each
     * frame without a table. If it knows the frame it returns true and sets *result; with STEP_DONE
     * also frame->cfa, and the pc and registers of the *caller, which starts with none.
     */
    bool (*own_step)(const struct walk *walk, const struct frame_state *state,
                     struct native_frame *frame, struct frame_state *caller,
                     enum step_result *result);
    void *own_context;
    /* NULL, or a binary whose code without tables a runtime has made, by conventions of its own. */
    const struct binary *own_binary;
    bool owns_unknown_code; /* an address in no known mapping is taken for that runtime's too */
};

/* No frame is taken to be larger. It tells a stack that goes on from a wild pointer. */
#define FRAME_SIZE_LIMIT (8 << 20)

static inline uint64_t sp_of(const struct walk *walk, const struct frame_state *state)
{
    return state->registers[walk->cpu->stack_pointer];
}

/* Why the stack could not be read at `address`. */
static inline enum step_result unreadable(const struct walk *walk, uint64_t address)
{
    uint64_t beyond = address + 8 - (walk->snapshot->bytes_address + walk->snapshot->size);
    return beyond < FRAME_SIZE_LIMIT ? STEP_PAST_COPY : STEP_FAILED;
}

/* Says where in a file a frame is, given its address in the process as its location. */
static inline void frame_place(struct native_frame *frame, const struct code_mapping *code,
                               const struct rule *rule)
{
    frame->binary = code->binary;
    frame->bias = code->bias;
    frame->location.module = code->binary->module;
    frame->location.address += rule->is_planted - code->bias - code->binary->first_address;
    if (rule->kind == RULE_OFFSETS || rule->kind == RULE_GENERAL)
        frame->function = (struct address_range){rule->function.start + code->bias,
                                                 rule->function.end + code->bias};
}

/* Describes the frame of *state in *frame. With STEP_DONE, *caller is filled in. */
enum step_result step_to(const struct walk *walk, const struct frame_state *state,
                         struct native_frame *frame, struct frame_state *caller);
/* The same, in place. */
enum step_result step(const struct walk *walk, struct frame_state *state,
                      struct native_frame *frame);

/*
 * Moves *state up to the frame that ends at `cfa`, in at most *budget steps. Returns that frame's
 * function, or 0 if none ends there.
 */
uint64_t climb_to(const struct walk *walk, struct frame_state *state, uint64_t cfa, int *budget);

struct call_site {
    bool is_code; /* false if the address is in no known mapping */
    bool is_readable;
    enum call_kind kind;
    uint64_t target; /* of a direct call */
};

/* The call that would return to `address`. */
struct call_site call_site_before(const struct walk *walk, uint64_t address);

/* Whether `address` is a function that has a frame of its own, unlike a stub that jumps on. */
bool is_listed_function(const struct walk *walk, uint64_t address);

static inline bool may_be_return_address(struct call_site site)
{
    return site.is_code && (!site.is_readable || site.kind != CALL_NONE);
}
