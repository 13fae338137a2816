/* How many CPUs the recording kept busy, over time. */
#pragma once

#include "read/profile/profile.h"

#define PARALLELISM_BINS 50

/* Fills in the average for each equal part of the profile's time. */
void measure_parallelism(const struct profile *profile, double cpus[PARALLELISM_BINS]);
