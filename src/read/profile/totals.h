/* Sums over a profile's samples, in milliseconds. */
#pragma once

#include "read/profile/profile.h"

/* The weight of each stack over all threads, indexed like profile->stacks. Free with g_free(). */
double *profile_stack_weights(const struct profile *profile);
double profile_whole_weight(const struct profile *profile, const double *stack_weights);

struct state_times {
    double in[STATE_COUNT];
    double total;
};

void state_times_add_thread(struct state_times *times, const struct profile *profile,
                            const struct profile_thread *thread);

/* The thread's CPU time by its own clock, or NAN if no sample has it. */
double thread_cpu_time(const struct profile_thread *thread);

/* Its weight if it was running; without states, what the thread's clock says, or 0. */
double sample_cpu_time(const struct profile *profile, const struct profile_sample *sample);

/* How time divides by the quality of its stacks. The first two were seen. */
struct stack_quality {
    double whole, truncated, missing, estimated, total;
};

struct coverage {
    struct stack_quality running, waiting;
};

struct coverage profile_coverage(const struct profile *profile, const double *stack_weights);

/* "99.2% whole stacks, 0.8% truncated". Newly allocated. */
char *stack_quality_text(const struct stack_quality *quality);
