/* Shows the program the signal masks, actions and stacks that it would have had without us. */
#include <errno.h>

#include "program/preload/hooks.h"
#include "program/runtime/safe/sampler.h"
#include "program/runtime/safe/signal_stack.h"

int hook_sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    if (sampler_exchange_action(number, action, old))
        return 0;
    if (action && action->sa_handler != SIG_DFL)
        sampler_note_interest(signal_bit(number));
    return relay_exchange_action(number, action, old, ORIGINAL(sigaction));
}

static PASSES_ON sighandler_t set_handler(int number, sighandler_t handler, int flags,
                                          __typeof__(signal) *original)
{
    struct sigaction action = {.sa_handler = handler, .sa_flags = flags}, old;
    if (handler != SIG_ERR && sampler_exchange_action(number, &action, &old))
        return old.sa_handler;
    if (handler != SIG_DFL)
        sampler_note_interest(signal_bit(number));
    return relay_unwrap(number, original(number, handler));
}

sighandler_t hook_signal(int number, sighandler_t handler)
{
    return set_handler(number, handler, SA_RESTART, ORIGINAL(signal));
}

/* What signal() means in strict ISO C. */
sighandler_t hook___sysv_signal(int number, sighandler_t handler)
{
    return set_handler(number, handler, SA_RESETHAND | SA_NODEFER, ORIGINAL(__sysv_signal));
}

sighandler_t hook_ssignal(int number, sighandler_t handler)
{
    return hook_signal(number, handler);
}

sighandler_t hook_bsd_signal(int number, sighandler_t handler)
{
    return hook_signal(number, handler);
}

sighandler_t hook_sysv_signal(int number, sighandler_t handler)
{
    return hook___sysv_signal(number, handler);
}

/* It may also block the signal, so ours is given up and then libc does the rest. */
sighandler_t hook_sigset(int number, sighandler_t handler)
{
    sampler_note_interest(signal_bit(number));
    struct sigaction action;
    if (sampler_exchange_action(number, NULL, &action))
        sampler_exchange_action(number, &action, NULL);
    return relay_unwrap(number, ORIGINAL(sigset)(number, handler));
}

/* The child of vfork has no timer, and shares our record of its parent: give it its true mask. */
static bool is_foreign_child(void)
{
    int32_t pid = SYSTEM_CALL(getpid);
    if (thread_locals.thread->tid && (!link_pid() || link_pid() == pid))
        return false;
    sampler_expose();
    thread_locals.exposed_pid = pid;
    return true;
}

static uint64_t mask_after(int how, uint64_t mask, uint64_t signals)
{
    return how == SIG_BLOCK ? mask | signals : how == SIG_UNBLOCK ? mask & ~signals : signals;
}

static PASSES_ON int change_mask(int how, const sigset_t *set, sigset_t *old,
                                 __typeof__(sigprocmask) *change)
{
    if (set && how != SIG_UNBLOCK)
        sampler_note_mask(signal_set_bits(set));
    else if (set && thread_locals.thread && thread_locals.thread->hidden_signals)
        sampler_note_mask(thread_locals.thread->masked_signals & ~signal_set_bits(set));
    uint64_t ours = signal_bit(sampler_signal()), asked = set ? signal_set_bits(set) : 0;
    struct thread *thread = ours && set ? thread_claim() : thread_locals.thread;
    uint64_t hidden = sampler_hidden_signals(thread);
    if (thread && set)
        thread->masked_signals = mask_after(how, thread->masked_signals, asked);
    bool wants_timer = thread && set && ours && !thread->timer && !thread->refuses_timer;
    if (!thread || !(thread->hidden_signals || (asked & ours) || wants_timer) || is_foreign_child())
        return change(how, set, old);

    sigset_t passed, before;
    if (set) {
        passed = *set;
        passed.__val[0] &= how == SIG_UNBLOCK ? ~UINT64_C(0) : ~ours;
    }
    /* Noted first, since unblocking delivers what is pending at once. */
    uint64_t to_hide = set ? mask_after(how, hidden, asked) & (ours | hidden) : hidden;
    thread->hidden_signals = to_hide;
    int result = change(how, set ? &passed : NULL, old ? old : &before);
    if (result != 0) {
        thread->hidden_signals = hidden;
        return result;
    }
    uint64_t was_blocked = signal_set_bits(old ? old : &before);
    if (old)
        old->__val[0] |= hidden;
    if (set && (was_blocked & ours) && thread->timer) {
        /* Only the kernel blocks it, for a handler; and it will undo this change on the return. */
        thread->hidden_signals = hidden;
        signal_mask_change(SIG_BLOCK, to_hide & ours);
    } else if (wants_timer || (set && (to_hide & ~ours))) {
        sampler_enter(thread);
    }
    return 0;
}

int hook_sigprocmask(int how, const sigset_t *set, sigset_t *old)
{
    return change_mask(how, set, old, ORIGINAL(sigprocmask));
}

int hook_pthread_sigmask(int how, const sigset_t *set, sigset_t *old)
{
    return change_mask(how, set, old, ORIGINAL(pthread_sigmask));
}

int hook_signalfd(int descriptor, const sigset_t *set, int flags)
{
    int result = ORIGINAL(signalfd)(descriptor, set, flags);
    if (result >= 0)
        sampler_note_interest(signal_set_bits(set));
    return result;
}

/* The kernel judges the call, with the program's own stack in place for that moment. */
int hook_sigaltstack(const stack_t *stack, stack_t *old)
{
    int error;
    if (signal_stack_answer_while_on_it(stack, old, &error))
        return error ? (errno = error, -1) : 0;
    void *ours = thread_locals.signal_stack;
    struct thread *thread = ours && sampler_signal() && link_is_own() ? thread_claim() : NULL;
    uint64_t mask = thread ? signal_mask_change(SIG_BLOCK, ~UINT64_C(0)) : 0;
    signal_stack_withdraw();
    int result = ORIGINAL(sigaltstack)(stack, old);
    if (thread && !signal_stack_provide(thread))
        sampler_refuse(thread);
    if (thread)
        signal_mask_change(SIG_SETMASK, mask);
    return result;
}
