/*
 * Waits for a CPU that are too brief, or too vaguely known, to have a place of their own. Some lie
 * in brief calls, and the picks among those calls say how much. The others lie in the code between.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum pool_place {
    POOL_AFTER_SLEEP,
    POOL_IN_CALL, /* one that did not sleep */
    POOL_ELSEWHERE,
};

struct pool {
    struct pool_sums {
        double picked_asleep, picked_awake; /* the time off the CPU that the picks stand for */
        double blocked, waking, preempted;  /* what was booked */
    } sums;
    double credits[POOL_ELSEWHERE];
};

/* Where the next wait is put. Over many of them, each place gets its share of the time. */
enum pool_place pool_draw(struct pool *pool, uint64_t duration, bool may_follow_sleep);

/* Once for each settling, so that the shares follow the program. */
void pool_fade(struct pool *pool);
