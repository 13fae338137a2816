#include "record/ledger/pool.h"

#include <glib.h>

#define FADING 0.75

static bool is_due(double *credit, double amount, double out_of, uint64_t duration)
{
    *credit += MIN(amount / (out_of + 1), 1) * duration;
    bool is_due = amount > 0 && *credit > duration / 2.0;
    *credit -= is_due ? duration : 0;
    return is_due;
}

enum pool_place pool_draw(struct pool *pool, uint64_t duration, bool may_follow_sleep)
{
    const struct pool_sums *sums = &pool->sums;
    double waking = CLAMP(sums->picked_asleep - sums->blocked, 0, sums->waking);
    if (may_follow_sleep &&
        is_due(&pool->credits[POOL_AFTER_SLEEP], waking, sums->waking, duration))
        return POOL_AFTER_SLEEP;
    double others = sums->preempted + sums->waking - waking;
    return is_due(&pool->credits[POOL_IN_CALL], sums->picked_awake, others, duration)
               ? POOL_IN_CALL
               : POOL_ELSEWHERE;
}

void pool_fade(struct pool *pool)
{
    struct pool_sums old = pool->sums;
    pool->sums =
        (struct pool_sums){old.picked_asleep * FADING, old.picked_awake * FADING,
                           old.blocked * FADING, old.waking * FADING, old.preempted * FADING};
}
