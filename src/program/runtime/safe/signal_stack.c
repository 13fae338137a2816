#include "program/runtime/safe/signal_stack.h"

#include "program/runtime/safe/memory.h"

/* The program's SA_ONSTACK handlers land here too. Only the pages that are used cost memory. */
#define SIGNAL_STACK_SIZE (256u << 10)
/* The kernel's frame with AVX-512 state, and our handler's. */
#define LEAST_SIGNAL_STACK (6u << 10)

bool signal_stack_is_enough(const stack_t *stack)
{
    return (stack->ss_flags & SS_DISABLE) || stack->ss_size >= LEAST_SIGNAL_STACK;
}

bool signal_stack_provide(struct thread *thread)
{
    stack_t current = {0};
    SYSTEM_CALL(sigaltstack, 0, &current);
    if (!(current.ss_flags & SS_DISABLE))
        return signal_stack_is_enough(&current);
    if (!thread->signal_stack)
        thread->signal_stack = memory_map(NULL, SIGNAL_STACK_SIZE);
    stack_t ours = {.ss_sp = thread->signal_stack, .ss_size = SIGNAL_STACK_SIZE};
    if (ours.ss_sp && SYSTEM_CALL(sigaltstack, &ours, 0) == 0)
        thread_locals.signal_stack = ours.ss_sp;
    return true;
}

void signal_stack_withdraw(void)
{
    stack_t current = {0};
    if (thread_locals.signal_stack && SYSTEM_CALL(sigaltstack, 0, &current) == 0 &&
        signal_stack_is_ours(&current))
        SYSTEM_CALL(sigaltstack, &(stack_t){.ss_flags = SS_DISABLE}, 0);
    thread_locals.signal_stack = NULL;
}
