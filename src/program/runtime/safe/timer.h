/*
 * A timer on each thread's CPU clock. The kernel raises its signal on the way back to user mode, so
 * it never interrupts a system call.
 */
#pragma once

#include "program/runtime/safe/threads.h"

/* Replaces the thread's timer. The signal carries the thread's record. */
bool timer_arm(struct thread *thread, int signal);
void timer_disarm(struct thread *thread);

/*
 * Each timer takes one of the user's RLIMIT_SIGPENDING, so an arena's members together keep to a
 * quarter of it, and make none if half was in use when the image started.
 */
void timers_learn_limit(uint64_t queued_signals, uint64_t limit);
/* For those that a process brings along to another arena. */
void timers_count(int change);
