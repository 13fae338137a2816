/*
 * Finds out where a thread was preempted. Work that repeats tends to lose its CPU at one point,
 * which the sample before need not show. Linux gives no registers for a thread that waits for a
 * CPU, but its stack stands still and can be read: the return addresses there tell which of its
 * latest samples it is like.
 */
#pragma once

#include "common/events/event.h"
#include "record/poller/return_slots.h"

#define RECALLED_SAMPLES 8

struct whereabouts {
    unsigned sample_count;
    struct recalled_sample {
        struct stack *stack;
        unsigned slot_count;
        struct return_slot slots[MOST_RETURN_SLOTS];
    } samples[RECALLED_SAMPLES]; /* a ring */
};

void whereabouts_destroy(struct whereabouts *whereabouts);

/* A sample with its stack and snapshot. */
void whereabouts_note_sample(struct whereabouts *whereabouts, const struct event *event);

/* The part of the stack to read. Its size is 0 if there is none. */
size_t whereabouts_wanted(const struct whereabouts *whereabouts, uint64_t *address);

/*
 * The latest sample's stack, unless the bytes refute it and bear out more of an earlier one. NULL
 * if they refute all alike: the thread has gone on to other work, which a later sample may show.
 */
struct stack *whereabouts_judge(const struct whereabouts *whereabouts,
                                const struct snapshot *bytes);
