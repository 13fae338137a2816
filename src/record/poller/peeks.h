/*
 * Notices work that never sleeps and is in step with the kernel's tick. The timer's samples cannot
 * show that, and a signal at any other moment could interrupt a system call. But the stack of a
 * running thread can be read at any moment: a return address that is in its place at the ticks must
 * be there as often between them, or more often, since it stays until it is written over.
 */
#pragma once

#include "common/events/event.h"
#include "record/poller/return_slots.h"

#define PEEKED_SLOTS 24
#define PEEKED_BYTES RETURN_SLOTS_SPAN

struct peeks {
    unsigned count;
    struct slot {
        struct return_slot word;
        float peeks, held_between, held_at_ticks; /* sums that fade */
        uint8_t samples_without;                  /* in a row */
        uint8_t held_then, held_around; /* at the latest peek, and at the samples on its sides */
        bool is_new;                    /* so the sample that showed it must not count for it */
        bool is_in_step;
    } slots[PEEKED_SLOTS];
    bool follows_usual_sample, is_paired;
    uint64_t peeked_at; /* 0 unless a peek is waiting to be counted */
};

/* A sample of the timer's, with its stack. */
void peeks_note_sample(struct peeks *peeks, const struct event *event);

/* The part of the stack to read, of up to PEEKED_BYTES. Its size is 0 unless a peek is wanted. */
size_t peeks_wanted(const struct peeks *peeks, uint64_t *address);
void peeks_note_bytes(struct peeks *peeks, const struct snapshot *bytes);

/* Counts the latest peek, if a sample has followed it. The thread must not have slept since. */
bool peeks_judge(struct peeks *peeks, struct event_in_step *verdict);
