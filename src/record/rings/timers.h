/* Whether the timer engine is harmless on this kernel. */
#pragma once

#include <stdbool.h>

#define TIMERS_INTERRUPT "CPU timers interrupt system calls here"

/*
 * Linux raises a CPU timer's signal on the way back to user mode, but older kernels and gVisor do
 * so wherever the tick finds the thread. Where the version leaves doubt, this tries it, for 0.1 s.
 */
bool cpu_timers_interrupt_calls(void);
