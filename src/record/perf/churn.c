#include "record/perf/churn.h"

#include <math.h>

#include "common/base/clock.h"

#define SHORTEST_PERIOD (200.0 * MICROSECOND)
#define HALF_LIFE (50.0 * MILLISECOND)
#define FEWEST_TASKS 4
#define SMALLEST_SHARE 0.2
/* A brief task would get fewer samples than this, and a short one fewer than that. */
#define BRIEF_SAMPLES 4
#define SHORT_SAMPLES 16

/* Steps of the golden ratio cover the range evenly, however few they are. */
#define PHASE_STEP 0.618034
#define VARIATION 0.5
#define CHOICE_LASTS (25 * MILLISECOND)

void churn_note_end(struct churn *churn, uint64_t run_time)
{
    if (run_time < SHORT_SAMPLES * churn->interval)
        churn->short_time += run_time;
    if (run_time < BRIEF_SAMPLES * churn->interval) {
        churn->brief_time += run_time;
        churn->brief_tasks++;
    }
}

static uint64_t choose_period(struct churn *churn)
{
    double period = churn->interval, least = SMALLEST_SHARE * churn->sampled_time;
    if (churn->short_time < fmax(least, FEWEST_TASKS * SHORTEST_PERIOD))
        return 0;
    if (churn->brief_tasks >= FEWEST_TASKS && churn->brief_time >= least)
        period = fmin(
            period, fmax(churn->brief_time / churn->brief_tasks / BRIEF_SAMPLES, SHORTEST_PERIOD));
    churn->phase = fmod(churn->phase + PHASE_STEP, 1);
    return period * (1 + VARIATION * (churn->phase - 0.5));
}

uint64_t churn_period(struct churn *churn, uint64_t now)
{
    if (!churn->period || now >= churn->chosen_at + CHOICE_LASTS) {
        churn->period = choose_period(churn);
        churn->chosen_at = now;
    }
    double fading = exp2(-(double)(now - churn->updated) / HALF_LIFE);
    churn->sampled_time *= fading;
    churn->short_time *= fading;
    churn->brief_time *= fading;
    churn->brief_tasks *= fading;
    churn->updated = now;
    return churn->period ? churn->period : churn->interval;
}
