/*
 * A signal frame takes kilobytes that a small thread or a coroutine may not have. So a sampled
 * thread without an alternate signal stack gets one of ours, which the program is not shown.
 */
#pragma once

#include <signal.h>

#include "program/runtime/safe/threads.h"

/* False if the thread has a stack of the program's that is too small for our handler. */
bool signal_stack_provide(struct thread *thread);
void signal_stack_withdraw(void);

bool signal_stack_is_enough(const stack_t *stack);

static inline bool signal_stack_is_ours(const stack_t *stack)
{
    return stack->ss_sp && stack->ss_sp == thread_locals.signal_stack;
}
