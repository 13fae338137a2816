/*
 * The sampling signal: its handler, and who owns it.
 *
 * The timers use SIGURG or SIGWINCH, since both are ignored by default and so cannot kill. They use
 * one only while the program shows no interest in it, and move to the other when it does. A thread
 * that blocks all signals has ours "hidden": left unblocked, but reported as blocked.
 */
#pragma once

#include <signal.h>

#include "program/runtime/safe/shield.h"
#include "program/runtime/safe/threads.h"

static inline uint64_t signal_bit(int signal)
{
    return signal > 0 && signal <= 64 ? SIGNAL_BIT(signal) : 0;
}

#define SAMPLER_SIGNALS (SIGNAL_BIT(SIGURG) | SIGNAL_BIT(SIGWINCH))

static inline uint64_t signal_set_bits(const sigset_t *set)
{
    return set->__val[0];
}

/* Changes the calling thread's real mask, and returns the old one. */
static inline uint64_t signal_mask_change(int how, uint64_t signals)
{
    uint64_t old = 0;
    SYSTEM_CALL(rt_sigprocmask, how, &signals, &old, sizeof old);
    return old;
}

static inline bool sampler_has_sent(const siginfo_t *info)
{
    return info->si_code == SI_TIMER && is_thread_record(info->si_value.sival_ptr);
}

/* Whether a timer's signal can be waiting behind the calling thread's real mask. */
bool sampler_may_be_pending(void);

/* The signal that the timers use, or 0. */
int sampler_signal(void);

/*
 * What the calling thread hides. siglongjmp() and others set the mask unseen, but a signal is only
 * ever hidden in a sweeping one: if the mask no longer is that, nothing is hidden any more.
 */
uint64_t sampler_hidden_signals(const struct thread *thread);

/*
 * Arms the threads that have records, and reports whether the process is being sampled. No signal
 * but the given ones has a handler.
 */
void sampler_start(uint64_t caught_signals);
void sampler_stop(void);

/* Arms the calling thread, hiding the signal if it is blocked. */
void sampler_enter(struct thread *thread);
/* For a thread that has no signal stack of ours. */
void sampler_refuse(struct thread *thread);
/* For a thread that ends. */
void sampler_leave(struct thread *thread);

/* The program handles or waits for these. A short list shows that it means each of them. */
void sampler_note_interest(uint64_t signals);
/* It blocks these. */
void sampler_note_mask(uint64_t mask);

/* sigaction() for one of SAMPLER_SIGNALS. False if it is no concern of ours and was not done. */
bool sampler_exchange_action(int signal, const struct sigaction *action, struct sigaction *old);

/*
 * Really blocks the calling thread's hidden signals, for a thread or program that is about to
 * inherit its mask. Returns what to pass to sampler_conceal() afterwards.
 */
uint64_t sampler_expose(void);
void sampler_conceal(uint64_t signals);
