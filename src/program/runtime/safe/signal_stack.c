#include "program/runtime/safe/signal_stack.h"

#include <errno.h>

#include "program/runtime/safe/memory.h"
#include "program/runtime/safe/modules.h"
#include "program/runtime/safe/shield.h"

/* Handlers that cannot be moved run here too. Only the pages that are used cost memory. */
#define SIGNAL_STACK_SIZE (256u << 10)
#define FRAME_ALIGNMENT 64
#define STACK_DISARMS_ITSELF (1u << 31) /* SS_AUTODISARM, which libc's headers lack */

typedef void handler_with_info(int signal, siginfo_t *info, void *context);

static _Atomic int32_t relaying_pid;
/* Go adopts our stack unseen by the hooks, and a goroutine's has no room for a frame. */
static atomic_bool has_goroutines;
static atomic_bool has_relayed;
static struct relayed {
    void *_Atomic handler;
    atomic_bool wants_info;
} relayed[NSIG] BULKY;

static bool is_on(const stack_t *stack, uintptr_t sp)
{
    return sp - 1 - (uintptr_t)stack->ss_sp < stack->ss_size;
}

static stack_t our_stack(void)
{
    void *stack = thread_locals.signal_stack;
    return (stack_t){.ss_sp = stack, .ss_size = stack ? SIGNAL_STACK_SIZE : 0};
}

static void *make_stack(void)
{
    static _Alignas(FRAME_ALIGNMENT) char first[SIGNAL_STACK_SIZE] BULKY;
    static atomic_bool is_taken;
    if (!atomic_exchange(&is_taken, true))
        return first;
    return memory_may_take(SIGNAL_STACK_SIZE, SHARE_FOR_STACKS)
               ? memory_map(NULL, SIGNAL_STACK_SIZE)
               : NULL;
}

/* Returns what the kernel is to have instead of `found`. */
static stack_t replace(struct thread *thread, stack_t found)
{
    if (!thread->signal_stack)
        thread->signal_stack = thread_locals.signal_stack;
    if (!thread->signal_stack)
        thread->signal_stack = make_stack();
    if (thread->signal_stack && found.ss_sp != thread->signal_stack)
        thread_locals.program_signal_stack = found;
    thread_locals.signal_stack = thread->signal_stack;
    atomic_signal_fence(memory_order_seq_cst); /* the relay reads them */
    return thread->signal_stack ? our_stack() : found;
}

bool signal_stack_provide(struct thread *thread)
{
    stack_t found = {0};
    SYSTEM_CALL(sigaltstack, 0, &found);
    if (found.ss_sp && found.ss_sp == thread_locals.signal_stack)
        return true;
    if (found.ss_flags & SS_ONSTACK)
        return false;
    stack_t ours = replace(thread, found);
    return thread_locals.signal_stack && SYSTEM_CALL(sigaltstack, &ours, 0) == 0;
}

void signal_stack_provide_on_return(struct thread *thread, ucontext_t *context)
{
    context->uc_stack = replace(thread, context->uc_stack);
}

void signal_stack_withdraw(void)
{
    stack_t current = {0};
    if (thread_locals.signal_stack && SYSTEM_CALL(sigaltstack, 0, &current) == 0 &&
        current.ss_sp == thread_locals.signal_stack)
        SYSTEM_CALL(sigaltstack, &thread_locals.program_signal_stack, 0);
    thread_locals.signal_stack = NULL;
}

bool signal_stack_answer_while_on_it(const stack_t *stack, stack_t *old, int *error)
{
    stack_t own = thread_locals.program_signal_stack, ours = our_stack();
    uintptr_t sp = (uintptr_t)&own;
    if (!ours.ss_sp || !(is_on(&own, sp) || is_on(&ours, sp)))
        return false;
    own.ss_flags |= own.ss_size ? SS_ONSTACK : 0;
    bool is_bad = (stack && !memory_is_readable(stack, sizeof *stack)) ||
                  (old && !memory_is_readable(old, sizeof *old));
    *error = is_bad ? EFAULT : stack ? EPERM : 0;
    if (old && !*error)
        *old = own;
    return true;
}

static void run_with_stack_disarmed(int signal, siginfo_t *info, void *context,
                                    handler_with_info *handler)
{
    stack_t own = thread_locals.program_signal_stack;
    thread_locals.program_signal_stack = (stack_t){.ss_flags = SS_DISABLE};
    handler(signal, info, context);
    thread_locals.program_signal_stack = own;
}

static bool is_on_known_stack(uintptr_t sp)
{
    const struct thread *thread = thread_locals.thread;
    return is_on(&thread_locals.program_signal_stack, sp) ||
           (thread && sp > thread->stack_low && sp <= thread->stack_high);
}

/* Where the frame would have ended, or 0 to leave it. */
static uintptr_t rightful_top(uintptr_t sp, size_t frame_size)
{
    const stack_t *own = &thread_locals.program_signal_stack;
    if (own->ss_size && !is_on(own, sp))
        return own->ss_size >= frame_size ? (uintptr_t)own->ss_sp + own->ss_size : 0;
    return is_on_known_stack(sp) || !has_goroutines ? sp - CPU_RED_ZONE : 0;
}

void relay_move(void *handler, int signal, siginfo_t *info, ucontext_t *context, void *restorer)
{
    stack_t ours = our_stack();
    uintptr_t frame = cpu_signal_frame(info, context), sp = cpu_stack_pointer(context);
    uintptr_t end = (uintptr_t)ours.ss_sp + ours.ss_size;
    uintptr_t top = is_on(&ours, frame) && !is_on(&ours, sp) ? rightful_top(sp, end - frame) : 0;
    if (!top)
        return;
    uintptr_t shift = (top - end) & -(uintptr_t)FRAME_ALIGNMENT;
    /* A coroutine may return from it in another thread. The kernel ignores a stack of no size. */
    if (!is_on_known_stack(sp))
        context->uc_stack = (stack_t){0};
    cpu_copy((void *)(frame + shift), (void *)frame, end - frame);
    bool disarms = thread_locals.program_signal_stack.ss_flags & STACK_DISARMS_ITSELF;
    cpu_enter_moved_frame(disarms ? (void *)run_with_stack_disarmed : handler, signal,
                          (void *)((uintptr_t)info + shift), (void *)((uintptr_t)context + shift),
                          handler, shift, restorer);
}

static void relay(int signal, siginfo_t *info, void *context)
{
    handler_with_info *handler = relayed[signal].handler;
    /* A handler that was installed past the hooks may call its predecessor. */
    if (cpu_is_kernels_call(__builtin_dwarf_cfa(), info, context))
        relay_move(handler, signal, info, context, __builtin_return_address(0));
    handler(signal, info, context);
}

sighandler_t relay_unwrap(int signal, sighandler_t handler)
{
    return (void *)handler == (void *)relay ? relayed[signal].handler : handler;
}

static bool needs_relay(const struct sigaction *action)
{
    return (action->sa_flags & SA_ONSTACK) && action->sa_handler != SIG_DFL &&
           action->sa_handler != SIG_IGN && action->sa_sigaction != relay;
}

/* Some programs install the same few handlers again for each request. */
static void look_for_go(uintptr_t handler)
{
    static _Atomic uintptr_t seen[7];
    if (!has_goroutines && atomic_exchange(&seen[handler % COUNT_OF(seen)], handler) != handler &&
        modules_code_is_go(handler))
        has_goroutines = true;
}

/* The child of vfork must not write to its parent's table. */
static bool is_relaying(void)
{
    return relaying_pid && (!may_call_kernel() || relaying_pid == SYSTEM_CALL(getpid));
}

int relay_exchange_action(int signal, const struct sigaction *action, struct sigaction *old,
                          action_exchanger *exchange)
{
    if (signal <= 0 || signal >= NSIG)
        return exchange(signal, action, old);
    struct relayed *entry = &relayed[signal];
    void *old_handler = has_relayed ? entry->handler : NULL;
    bool old_wants_info = has_relayed && entry->wants_info;
    struct sigaction wrapped;
    if (action && needs_relay(action) && is_relaying()) {
        look_for_go((uintptr_t)action->sa_handler);
        has_relayed = true;
        entry->handler = action->sa_handler;
        entry->wants_info = action->sa_flags & SA_SIGINFO;
        wrapped = *action;
        wrapped.sa_sigaction = relay;
        wrapped.sa_flags |= SA_SIGINFO;
        action = &wrapped;
    }
    int result = exchange(signal, action, old);
    if (result == 0 && old && old->sa_sigaction == relay) {
        old->sa_handler = old_handler;
        old->sa_flags &= old_wants_info ? ~0 : ~SA_SIGINFO;
    }
    return result;
}

void relay_continue_in_child(void)
{
    if (relaying_pid && may_call_kernel())
        relaying_pid = link_pid() ?: SYSTEM_CALL(getpid);
}

void relay_begin(uint64_t caught_signals)
{
    if (atomic_exchange(&relaying_pid, SYSTEM_CALL(getpid)))
        return;
    struct sigaction found;
    for (int signal = 1; signal < NSIG; signal++) {
        bool is_libcs = signal > SIGSYS && signal <= SIGSYS + 3;
        if (!is_libcs && (caught_signals & SIGNAL_BIT(signal)) &&
            __sigaction(signal, NULL, &found) == 0 && needs_relay(&found))
            relay_exchange_action(signal, &found, NULL, __sigaction);
    }
}
