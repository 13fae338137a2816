/* Turns an account's slices and samples into stretches with stacks. */
#pragma once

#include "record/ledger/account.h"

struct settling {
    bool perf_misses_kernel; /* perf events do not fire in kernel mode */
    bool has_timer;          /* whose sample may be waiting for a system call to end */
    bool awaits_runtime;     /* whose start would show that the time so far was the loader's */
    const char *unsampled;   /* the reason to give for running time without a sample */
    uint64_t lost_from, lost_to;
    void (*emit)(void *context, const struct stretch *stretch);
    void *context;
};

/* Emits, in order and without gaps, the slices that end by `until` and await no sample. */
void account_settle(struct account *account, uint64_t until, const struct settling *settling);

/* The wait that the thread is in, if all before it is settled. Its duration is 0. */
bool account_ongoing(struct account *account, struct stretch *stretch);
