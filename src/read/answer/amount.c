#include "read/answer/amount.h"

#include <math.h>

#include "read/answer/attribution.h"

#define SLOWEST_TICK_MS 10

void amount_add(struct amount *amount, const struct profile *profile, uint32_t stack, double ms)
{
    amount->ms += ms;
    amount->estimated += profile_stack_is_estimated(profile, stack) ? ms : 0;
    amount->sampled += stack_is_sampled(profile, stack) ? ms : 0;
}

void amount_add_all(struct amount *amount, const struct amount *more)
{
    amount->ms += more->ms;
    amount->estimated += more->estimated;
    amount->sampled += more->sampled;
}

double least_sampled_time(const struct profile *profile)
{
    /* The timer cannot beat the tick. Past that, the mean only shows time that had no samples. */
    double interval = profile->meta.interval;
    return FEWEST_SAMPLES *
           fmax(interval, fmin(fmax(profile->meta.sample_period, 0), SLOWEST_TICK_MS));
}

bool amount_is_estimated(const struct amount *amount)
{
    return amount->estimated > 0 && amount->estimated >= DOUBTFUL_SHARE * amount->ms;
}

bool amount_has_few_samples(const struct amount *amount, const struct profile *profile)
{
    return amount->sampled > amount->ms / 2 && amount->sampled < least_sampled_time(profile);
}
