/*
 * What the hooks tell the recorder. A hook that has nothing to tell jumps on to the allocator. One
 * that has calls a function whose frame is then the only one of ours in the stack.
 */
#pragma once

#include "program/runtime/capture.h"
#include "program/runtime/heap/blocks.h"
#include "program/runtime/safe/link.h"

/* The arguments that a hook does not look at are passed on in their registers. */
typedef void *allocator_call(uintptr_t, uintptr_t, uintptr_t);

/* 0 until every hook is in place. */
extern _Atomic uint64_t heap_interval __attribute__((visibility("hidden")));

static inline bool heap_is_sampled(void)
{
    return heap_interval && link_gate_is_open();
}

/*
 * For an allocation of which `size * fineness` bytes have not passed the chooser, so that it is
 * sampled that many times as often. Returns `result`. `block` is NULL if the allocation failed.
 */
void *heap_sample(void *result, const void *block, size_t size, unsigned fineness);

/* Sends a record, and behind it the stack unless `caller` is NULL. False if there was no room. */
bool heap_send(enum record_type type, const void *record, size_t size, const caller_state *caller,
               uint64_t ticks);

/* After a call that may have freed a block, for which blocks_hide() gave `place` beforehand. */
void heap_settle(uint32_t place, const void *block, bool is_freed);

/* Frees the block, and tells of that if it was a sample. */
void *heap_free_slowly(uintptr_t a, uintptr_t b, uintptr_t c, allocator_call *next,
                       uintptr_t block);
