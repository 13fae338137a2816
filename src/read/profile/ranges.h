/* Sets of times, as arrays of struct profile_range that ascend and do not touch. NULL is empty. */
#pragma once

#include "read/profile/profile.h"

/* Makes the array if need be. Call ranges_settle() after the last one, unless they ascend. */
void ranges_add(GArray **ranges, struct profile_range range);
void ranges_settle(GArray *ranges);

/* Whether any has a moment in common with `range`. */
bool ranges_meet(const GArray *ranges, struct profile_range range);
/* The times that are in both, newly allocated. */
GArray *ranges_common(const GArray *first, const GArray *second);
double ranges_length(const GArray *ranges);

/* A set for each of a profile's threads. Setting one takes over the reference. */
GPtrArray *ranges_by_thread(const struct profile *profile);
#define ranges_at(sets, thread) (*(GArray **)&(sets)->pdata[thread])

/* The parts of `samples`, which are in time order, that lie in the ranges. */
Column *samples_within(const Column *samples, const GArray *ranges);
/* How many start before `time`. */
size_t samples_count_before(const Column *samples, double time);
/* Cuts a sample down to its part inside `window`. Returns false if there is none. */
bool sample_clip(struct profile_sample *sample, struct profile_range window);
