/*
 * Notices bursts of work that start in step with the kernel's tick. The timer then sees the same
 * few points of each burst, and nothing of the rest.
 */
#pragma once

#include <stdint.h>

#define RHYTHM_BURSTS 32

struct rhythm {
    uint64_t count;
    struct burst {
        uint64_t start, run_time; /* the second is the thread's total then */
    } bursts[RHYTHM_BURSTS];
};

void rhythm_note(struct rhythm *rhythm, struct burst burst);

/* The share of each burst that the ticks cannot have fallen in, from 0 to 1. */
double rhythm_blind_share(const struct rhythm *rhythm, uint64_t tick, uint64_t run_time);
