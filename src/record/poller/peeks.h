/*
 * Notices work that never sleeps and is in step with the kernel's tick. The timer's samples cannot
 * show that, and a signal at any other moment could interrupt a system call. But the stack of a
 * running thread can be read at any moment: a return address that is in its place at the ticks must
 * be there as often between them, or more often, since it stays until it is written over.
 *
 * A thread that waits for a CPU may just tend to lose it in other code than it spends its time in.
 * So a peek at such a thread can cast doubt on the samples, but cannot refute them, and yields to
 * peeks on a CPU.
 */
#pragma once

#include "common/events/event.h"
#include "record/poller/return_slots.h"

struct peeks {
    bool is_doubted;
    unsigned count;
    struct slot {
        struct return_slot word;
        unsigned samples, samples_with; /* since the last peek */
        unsigned samples_without;       /* in a row */
        struct tally {
            float peeks, samples, held_between, held_at_ticks; /* sums that fade */
        } on_cpu, anywhere;
    } slots[MOST_RETURN_SLOTS];
};

/* A sample of the timer's, with its stack and snapshot. */
void peeks_note_sample(struct peeks *peeks, const struct event *event);

/* The part of the stack to read. Its size is 0 unless a peek is wanted. */
size_t peeks_wanted(const struct peeks *peeks, uint64_t *address);

/* Counts a peek, and gives the verdict so far. */
struct event_in_step peeks_judge(struct peeks *peeks, const struct snapshot *bytes, bool is_on_cpu);
