/*
 * This folder tells the recorder of the calls that wait, and of those that end another's wait. All
 * of it is safe in a signal handler, and leaves errno alone.
 *
 * Every hook on a call that can wait goes through waiting_begin() and waiting_end(). Nothing is
 * held in between, so the thread may be cancelled there, or jump out.
 */
#pragma once

#include "program/runtime/waits/call.h"

void waiting_begin(struct waiting_call *call);

/* `result` is the call's own, or a negative errno value. */
void waiting_end(const struct waiting_call *call, long result);

void waiting_reset_after_fork(void);

#define WAITER_COUNT_BITS 10

/* Objects share these, which costs only needless reports. */
extern _Atomic uint32_t waiter_counts[1 << WAITER_COUNT_BITS] __attribute__((visibility("hidden")));

static inline _Atomic uint32_t *waiter_count(uintptr_t object)
{
    return &waiter_counts[scatter(object >> 2) >> (64 - WAITER_COUNT_BITS)];
}

/* Whether a thread of this process may be in a call that waits on the object at this address. */
static inline bool waiting_is_likely(const void *object)
{
    return atomic_load_explicit(waiter_count((uintptr_t)object), memory_order_relaxed);
}
