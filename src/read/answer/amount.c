#include "read/answer/amount.h"

#include "read/answer/attribution.h"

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
    return FEWEST_SAMPLES * profile->meta.interval;
}

bool amount_is_estimated(const struct amount *amount)
{
    return amount->estimated > 0 && amount->estimated >= DOUBTFUL_SHARE * amount->ms;
}

bool amount_has_few_samples(const struct amount *amount, const struct profile *profile)
{
    return amount->sampled > amount->ms / 2 && amount->sampled < least_sampled_time(profile);
}
