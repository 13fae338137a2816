/* Resident memory, and who allocated. */
#pragma once

#include "read/profile/allocations.h"

struct process_peak {
    double bytes;
    const struct profile_process *process;
};

struct memory_use {
    GArray *peaks;    /* struct process_peak, the largest first */
    bool is_sampled;  /* allocations were asked for */
    bool is_known;    /* and some allocator could be seen */
    double few_bytes; /* fewer than these rest on too few samples */
    struct memory_sums whole;
    /* Over the processes of which much is unexplained: how much, how many, and the worst. */
    struct {
        double bytes, resident;
        unsigned processes;
        const struct profile_process *worst;
    } unexplained;
    GArray *functions; /* struct function_memory, by their own live bytes */
    /* Those that allocated themselves, by what they held; whoever allocated most is near the top.
     */
    GArray *sites;
};

struct memory_use memory_use_create(const struct profile *profile);
void memory_use_clear(struct memory_use *memory);

bool memory_has_few_samples(const struct memory_use *memory, const struct memory_sums *sums);
