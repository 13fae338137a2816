/* Every length of time by which the ledger judges. */
#pragma once

#include "common/base/clock.h"

/* A running thread's total lags by up to this much. */
#define LONGEST_SCHEDULER_TICK (10 * MILLISECOND)

/* Run delay and throttling are read a few looks after the time that they are about. */
#define CORRECTION_WINDOW (40 * MILLISECOND)
/* With the time between two settlings, less than the second that a killed recorder may lose. */
#define LONGEST_WAIT_FOR_SAMPLE (600 * MILLISECOND)
#define LONGEST_WAIT_FOR_THROTTLING (400 * MILLISECOND)

/* Brief pieces are booked together for this many grains. */
#define MIXED_SLICE_GRAINS 4
/* The reading before a call may be this much older than the call. */
#define CALL_LEAD (150 * MICROSECOND)
/* A new thread that has run for less than this is not taken to have been preempted. */
#define FIRST_STEPS (500 * MICROSECOND)
/* A call that ran for longer did more than sleep, perhaps in a signal handler. */
#define DEAREST_SLEEP (500 * MICROSECOND)

/* How far a sleep that was seen is taken to reach into the time between two readings. */
#define SLEEP_REACH (25 * MILLISECOND)
/* More running than this between two readings means that the recorder was away. */
#define LONG_RUN (50 * MILLISECOND)
/* About as long as a scheduler lets a thread run while another waits. */
#define TURN_LENGTH (5 * MILLISECOND)

/* Longer work gets samples enough that their spacing at its ends does not matter. */
#define LONGEST_BURST (40 * MILLISECOND)

/* However a thread pauses, it runs for this many ticks and meets none once in 20,000 times. */
#define MOST_TICKS_MISSED 10

/* A short sleep that was seen stands only for others of about its own time. */
#define SHORT_SLEEP_MEMORY SECOND
