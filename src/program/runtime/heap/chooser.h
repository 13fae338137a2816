/*
 * Each thread's bytes are cut into strata of the sampling interval, with one point at a random
 * place in each. That is as unbiased as a Poisson process, and a long run of allocations is off by
 * one sample at most. An allocation of two intervals or more is always taken, at its own size.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct strata {
    uint64_t before_point, after_point; /* what lies up to the next point, and behind it */
};

struct chooser {
    struct strata bytes, thinning;
    uint64_t random; /* 0 until the thread's first allocation */
};

extern __thread struct chooser chooser __attribute__((tls_model("initial-exec")));

/* Nearly always true. If not, chooser_weigh() must follow. */
static inline bool chooser_passes(size_t size)
{
    if (__builtin_expect(size > chooser.bytes.before_point, false))
        return false;
    chooser.bytes.before_point -= size;
    return true;
}

/*
 * Around a call of an allocator whose own use of malloc() and mmap() must not count again. The
 * second takes what the first gave.
 */
static inline uint64_t chooser_mute(void)
{
    uint64_t position = chooser.bytes.before_point;
    chooser.bytes.before_point = UINT64_MAX;
    return position;
}

static inline void chooser_resume(uint64_t position)
{
    chooser.bytes.before_point = position;
}

static inline bool chooser_is_muted(void)
{
    return chooser.bytes.before_point > INT64_MAX;
}

/* The bytes that this allocation stands for; 0 if it is no sample. */
uint64_t chooser_weigh(size_t size, uint64_t interval);

/*
 * Makes samples rarer and heavier while they come too fast, or `crowding` says so: each step of it
 * doubles the interval. Returns the new weight, or 0.
 */
uint64_t chooser_thin(uint64_t bytes, uint64_t interval, unsigned crowding);

/* Or every child would choose alike. */
void chooser_reset_after_fork(void);
