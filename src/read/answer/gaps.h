/* Stretches without samples in Firefox's profiles, which have no states to explain them. */
#pragma once

#include "read/profile/profile.h"

struct sample_gap {
    const struct profile_thread *thread;
    double start, length; /* from one sample to the next */
    double cpu;           /* what the thread used across it, or NAN */
};

/* struct sample_gap, longest first. Empty for a profile with states. */
GArray *sample_gaps(const struct profile *profile);
