/*
 * A timer on each thread's CPU clock. The kernel raises its signal on the way back to user mode, so
 * it never interrupts a system call.
 */
#pragma once

#include "program/runtime/safe/threads.h"

/* Replaces the thread's timer. The signal carries the thread's record. */
bool timer_arm(struct thread *thread, int signal);
void timer_disarm(struct thread *thread);
