/* What the threads were doing on their legs of the path. */
#pragma once

#include "read/profile/wakes.h"

/* The thread's samples, cut to its legs and where one of its waits starts or ends. */
Column *path_samples(const struct profile *profile, const struct profile_thread *thread);

/* The wait in which a sample of path_samples() lies, or NULL. */
const struct profile_wake *path_sample_wake(const struct profile_thread *thread,
                                            const struct profile_sample *sample);

/* How much of that sample is not a wait whose cause is unknown. */
double path_sample_explained(const struct profile *profile, const struct profile_thread *thread,
                             const struct profile_sample *sample);

enum sample_cause {
    CAUSE_UNKNOWN,
    CAUSE_TIMEOUT,
    CAUSE_DISK,
    CAUSE_WAKING,
};

/* Why the path stayed on a thread that was blocked in this wait, which may be NULL. */
enum sample_cause path_sample_cause(const struct profile_wake *wake,
                                    const struct profile_sample *sample);
