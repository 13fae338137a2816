/*
 * Most brief waits for a CPU are not seen, and borrow the nearest sample's stack. Work that repeats
 * can lose its CPU at a point to which other code's samples are as near. The waits that are seen
 * show that, and the same share of the others is then put where they were.
 */
#pragma once

#include "common/events/stack.h"

struct habit {
    struct stack *nearest, *seen; /* the mistake that prevails; NULL until one is made */
    float chances, mistakes;      /* among the seen waits near such a sample; they fade */
    float credit;                 /* towards the next correction */
    uint64_t seen_at;             /* in the thread's running time, like `position` below */
};

void habit_deinit(struct habit *habit);

/* In both, `nearest` may be NULL. */
void habit_note(struct habit *habit, uint64_t position, struct stack *nearest, struct stack *seen);
struct stack *habit_correct(struct habit *habit, uint64_t position, struct stack *nearest);
