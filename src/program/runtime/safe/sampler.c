#include "program/runtime/safe/sampler.h"

#include "program/runtime/safe/facts.h"
#include "program/runtime/safe/memory.h"
#include "program/runtime/safe/sample.h"
#include "program/runtime/safe/signal_stack.h"
#include "program/runtime/safe/timer.h"

#define SHORT_LIST 16

static _Atomic int current_signal;
static _Atomic uint64_t wanted_by_program;
/* Our handler stands in for the program's action on these. */
static _Atomic uint64_t fronted;
static struct sigaction program_actions[2];

static void handle_signal(int signal, siginfo_t *info, void *context);

static struct sigaction *program_action(int signal)
{
    return &program_actions[signal == SIGWINCH];
}

static bool is_function(const struct sigaction *action)
{
    return action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN;
}

static bool is_short_list(uint64_t signals)
{
    unsigned count = 0;
    for (; signals; signals &= signals - 1)
        count++;
    return count < SHORT_LIST;
}

/* A mask with both of ours in it, or with most signals, is meant to keep out signals at large. */
static bool is_sweeping(uint64_t mask)
{
    return (mask & SAMPLER_SIGNALS) == SAMPLER_SIGNALS || !is_short_list(mask);
}

uint64_t sampler_hidden_signals(const struct thread *thread)
{
    uint64_t hidden = thread ? thread->hidden_signals : 0;
    return hidden && is_sweeping(signal_mask_change(SIG_BLOCK, 0) | hidden) ? hidden : 0;
}

int sampler_signal(void)
{
    return current_signal;
}

static void install_handler(int signal)
{
    struct sigaction action = *program_action(signal);
    if (!is_function(&action)) {
        action.sa_flags = SA_RESTART | SA_ONSTACK;
        action.sa_mask.__val[0] = ~UINT64_C(0);
    }
    action.sa_flags |= SA_SIGINFO;
    action.sa_sigaction = handle_signal;
    __sigaction(signal, &action, NULL);
    fronted |= signal_bit(signal);
}

static bool acquire(int signal)
{
    if (wanted_by_program & signal_bit(signal))
        return false;
    struct sigaction found;
    if (relay_exchange_action(signal, NULL, &found, __sigaction) < 0)
        return false;
    if (found.sa_sigaction != handle_signal)
        *program_action(signal) = found;
    if (program_action(signal)->sa_handler != SIG_DFL)
        return false;
    if (found.sa_sigaction != handle_signal)
        install_handler(signal);
    current_signal = signal;
    return true;
}

static void arm(struct thread *thread, int signal)
{
    if (thread->refuses_timer)
        return;
    if (!timer_arm(thread, signal))
        report_value(RECORD_SAMPLER, thread->tid,
                     is_filtered ? OBSTACLE_SECCOMP : OBSTACLE_NO_TIMER);
    else if (signal != current_signal) /* it was given up meanwhile */
        timer_disarm(thread);
}

/* A signal that waited behind a mask would interrupt ppoll(). */
static void arm_others(int signal)
{
    for (struct thread *thread = NULL; (thread = thread_next(thread));) {
        if (thread != thread_locals.thread && thread->tid &&
            !(thread->masked_signals & signal_bit(signal)))
            arm(thread, signal);
    }
}

static void take_a_signal(void)
{
    bool prefers_winch = membership.session.flags & SESSION_PREFERS_SIGWINCH;
    if (acquire(prefers_winch ? SIGWINCH : SIGURG) || acquire(prefers_winch ? SIGURG : SIGWINCH))
        arm_others(current_signal);
    else
        report_sampler(OBSTACLE_SIGNALS_TAKEN);
}

static void disarm_all(int signal)
{
    bool had_timer = false;
    for (struct thread *thread = NULL; (thread = thread_next(thread));) {
        had_timer |= thread->timer != 0;
        timer_disarm(thread);
    }
    /* Ignoring a signal discards it wherever it is pending. */
    struct sigaction previous;
    if (had_timer &&
        __sigaction(signal, &(struct sigaction){.sa_handler = SIG_IGN}, &previous) == 0)
        __sigaction(signal, &previous, NULL);
}

/* Returns whether the timers were using it. The calling thread is left unarmed. */
static bool give_up(int signal)
{
    wanted_by_program |= signal_bit(signal);
    int expected = signal;
    if (!atomic_compare_exchange_strong(&current_signal, &expected, 0))
        return false;
    disarm_all(signal);
    take_a_signal();
    return true;
}

/* Makes the calling thread's mask true to the program, but for the signal in use. */
static void settle_mask(struct thread *thread, int signal)
{
    uint64_t bit = signal_bit(signal), hidden = sampler_hidden_signals(thread);
    uint64_t blocked = signal_mask_change(SIG_BLOCK, hidden & ~bit);
    thread->masked_signals = blocked | hidden;
    thread->hidden_signals = hidden & bit;
    /* Marked first, in case a signal of the program's is pending. */
    if (blocked & bit) {
        thread->hidden_signals = bit;
        signal_mask_change(SIG_UNBLOCK, bit);
    }
}

void sampler_refuse(struct thread *thread)
{
    thread->refuses_timer = true;
    timer_disarm(thread);
    report_value(RECORD_SAMPLER, thread->tid, OBSTACLE_NO_SIGNAL_STACK);
}

void sampler_enter(struct thread *thread)
{
    int signal = current_signal;
    settle_mask(thread, signal);
    if (!signal)
        return;
    if (!signal_stack_provide(thread))
        sampler_refuse(thread);
    arm(thread, signal);
}

void sampler_leave(struct thread *thread)
{
    timer_disarm(thread);
    if (thread->hidden_signals)
        signal_mask_change(SIG_BLOCK, thread->hidden_signals);
    signal_stack_withdraw();
}

void sampler_start(uint64_t caught_signals)
{
    struct thread *thread = thread_claim();
    uint64_t blocked = signal_mask_change(SIG_BLOCK, 0);
    if (!is_sweeping(blocked))
        wanted_by_program |= blocked & SAMPLER_SIGNALS;
    report_sampler(OBSTACLE_NONE);
    current_signal = 0;
    relay_begin(caught_signals);
    take_a_signal();
    if (thread)
        sampler_enter(thread);
}

void sampler_stop(void)
{
    /* The handler stays, for the signals on their way and the threads that hide it. */
    int signal = atomic_exchange(&current_signal, 0);
    if (signal)
        disarm_all(signal);
    if (thread_locals.thread)
        settle_mask(thread_locals.thread, 0);
}

static void give_up_outside_handler(int signal)
{
    struct thread *thread = give_up(signal) ? thread_claim() : NULL;
    if (thread)
        sampler_enter(thread);
}

void sampler_note_interest(uint64_t signals)
{
    uint64_t news = signals & SAMPLER_SIGNALS & ~wanted_by_program;
    if (!news || !is_short_list(signals) || !link_is_own())
        return;
    wanted_by_program |= news;
    int signal = current_signal;
    if (news & signal_bit(signal))
        give_up_outside_handler(signal);
}

void sampler_note_mask(uint64_t mask)
{
    if (!is_sweeping(mask))
        sampler_note_interest(mask);
}

static bool is_hidden_anywhere(int signal)
{
    struct thread *thread = NULL;
    while ((thread = thread_next(thread)) && !(thread->hidden_signals & signal_bit(signal)))
        continue;
    return thread;
}

bool sampler_exchange_action(int signal, const struct sigaction *action, struct sigaction *old)
{
    if (!(fronted & signal_bit(signal)))
        return false;
    struct sigaction previous;
    relay_exchange_action(signal, NULL, &previous, __sigaction);
    if (previous.sa_sigaction == handle_signal)
        previous = *program_action(signal);

    if (action && !link_is_own()) {
        /* It has no timers, and as the child of vfork it must not change its parent's memory. */
        __sigaction(signal, action, NULL);
    } else if (action) {
        if (action->sa_handler != SIG_DFL)
            give_up_outside_handler(signal);
        *program_action(signal) = *action;
        /* A filter may have kept the timers from being deleted. */
        if (signal == current_signal || is_hidden_anywhere(signal) || is_filtered) {
            install_handler(signal);
        } else {
            fronted &= ~signal_bit(signal);
            relay_exchange_action(signal, action, NULL, __sigaction);
        }
    }
    if (old)
        *old = previous;
    return true;
}

bool sampler_may_be_pending(void)
{
    const struct thread *thread = thread_locals.thread;
    /* A filter may have kept a timer from being deleted. */
    return is_filtered || (thread && thread->timer &&
                           signal_mask_change(SIG_BLOCK, 0) & signal_bit(current_signal));
}

uint64_t sampler_expose(void)
{
    uint64_t hidden = sampler_hidden_signals(thread_locals.thread);
    if (!hidden || (thread_locals.exposed_pid && thread_locals.exposed_pid == SYSTEM_CALL(getpid)))
        return 0;
    return hidden & ~signal_mask_change(SIG_BLOCK, hidden);
}

void sampler_conceal(uint64_t signals)
{
    if (signals)
        signal_mask_change(SIG_UNBLOCK, signals);
}

/* The thread believes the signal blocked. Makes that so, and lets the kernel place it again. */
static void return_to_kernel(struct thread *thread, int signal, siginfo_t *info,
                             ucontext_t *context)
{
    uint64_t *mask_on_return = (uint64_t *)context->uc_sigmask.__val;
    bool has_moved = give_up(signal);
    thread->hidden_signals &= ~signal_bit(signal);
    *mask_on_return |= signal_bit(signal);
    signal_mask_change(SIG_BLOCK, signal_bit(signal));
    if (info->si_code == SI_TKILL)
        SYSTEM_CALL(rt_tgsigqueueinfo, SYSTEM_CALL(getpid), thread->tid, signal, info);
    else
        SYSTEM_CALL(rt_sigqueueinfo, thread->tid, signal, info);

    int next = current_signal;
    if (has_moved && next && !(*mask_on_return & signal_bit(next)))
        arm(thread, next);
}

static void take_sample(const siginfo_t *info, ucontext_t *context, bool blocks_all)
{
    if (blocks_all)
        shield_assume();
    else
        shield_raise();
    struct thread *thread = thread_claim(), *armed = info->si_value.sival_ptr;
    if (thread != armed || link_state() == WIRE_ENDED) {
        timer_disarm(armed);
    } else {
        if (link_gate_is_open() && link_ticks() >= thread->calls.picked_until)
            sample_send(thread, context, info->si_overrun);
        if (!thread_locals.signal_stack) /* another thread has armed it */
            signal_stack_provide_on_return(thread, context);
    }
    shield_lower();
}

static void handle_signal(int signal, siginfo_t *info, void *context)
{
    struct thread *thread = thread_locals.thread;
    const struct sigaction *action = program_action(signal);
    if (sampler_has_sent(info))
        take_sample(info, context, !is_function(action));
    else if (thread && (thread->hidden_signals & signal_bit(signal)) &&
             is_sweeping(signal_set_bits(&((ucontext_t *)context)->uc_sigmask) |
                         signal_bit(signal)) &&
             thread->tid == SYSTEM_CALL(gettid))
        return_to_kernel(thread, signal, info, context);
    else if (is_function(action)) {
        relay_move(action->sa_sigaction, signal, info, context, __builtin_return_address(0));
        action->sa_sigaction(signal, info, context);
    }
}
