#include "capture/churn.h"

#include <math.h>

#include "base/clock.h"

#define SHORTEST_PERIOD (200 * MICROSECOND)
#define HALF_LIFE (50.0 * MILLISECOND)
#define FEWEST_TASKS 4
#define SMALLEST_SHARE 0.2

void churn_note_end(struct churn *churn, uint64_t run_time)
{
    if (run_time < 2 * churn->interval) {
        churn->brief_time += run_time;
        churn->brief_tasks++;
    }
}

uint64_t churn_period(struct churn *churn, uint64_t now)
{
    uint64_t period = churn->interval;
    if (churn->brief_tasks >= FEWEST_TASKS &&
        churn->brief_time >= SMALLEST_SHARE * churn->sampled_time) {
        /* Two samples each, since a task's time on each CPU is counted apart. */
        uint64_t wanted = churn->brief_time / churn->brief_tasks / 2;
        wanted = wanted < SHORTEST_PERIOD ? SHORTEST_PERIOD : wanted - wanted % SHORTEST_PERIOD;
        period = wanted < period ? wanted : period;
    }
    double fading = exp2(-(double)(now - churn->updated) / HALF_LIFE);
    churn->sampled_time *= fading;
    churn->brief_time *= fading;
    churn->brief_tasks *= fading;
    churn->updated = now;
    return period;
}
