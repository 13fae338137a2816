/* A sum of time that knows what it rests on. */
#pragma once

#include "read/profile/profile.h"

/* A figure is in doubt from this share of estimates on, or with fewer samples than this. */
#define DOUBTFUL_SHARE 0.1
#define FEWEST_SAMPLES 10

struct amount {
    double ms;
    double estimated; /* the part whose stacks nobody saw */
    double sampled;   /* the part that samples of running code stand for: the rest was timed */
};

void amount_add(struct amount *amount, const struct profile *profile, uint32_t stack, double ms);
void amount_add_all(struct amount *amount, const struct amount *more);

/* The running time that takes FEWEST_SAMPLES. */
double least_sampled_time(const struct profile *profile);

bool amount_is_estimated(const struct amount *amount);
bool amount_has_few_samples(const struct amount *amount, const struct profile *profile);
