/*
 * Notices bursts of work that start in step with the kernel's tick. The timer then sees the same
 * few points of each burst, and nothing of the rest.
 *
 * Each start is an arrow on the dial of one tick, as long as its burst. Starts that fall at random
 * cancel out (the Rayleigh test). Faster dials find starts that take turns among a few points.
 */
#pragma once

#include "common/events/event.h"

#define RHYTHM_DIALS 4

struct rhythm {
    uint64_t start, run_time; /* of the current burst, and the thread's total then */
    /* Sums that fade. */
    _Complex float arrows[RHYTHM_DIALS];
    float lengths, squared_lengths;
};

/* A burst starts, and so the one before has ended. */
void rhythm_note(struct rhythm *rhythm, uint64_t tick, uint64_t time, uint64_t run_time);

struct event_in_step rhythm_judge(const struct rhythm *rhythm, uint64_t run_time);
