/* The one clock of a recording: CLOCK_MONOTONIC, in nanoseconds. */
#pragma once

#include <stdint.h>
#include <time.h>

#define MICROSECOND UINT64_C(1000)
#define MILLISECOND UINT64_C(1000000)
#define SECOND UINT64_C(1000000000)
#define TIME_NEVER UINT64_MAX

static inline uint64_t clock_read(clockid_t clock)
{
    struct timespec time = {0};
    clock_gettime(clock, &time);
    return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec;
}

static inline uint64_t clock_now(void)
{
    return clock_read(CLOCK_MONOTONIC);
}

/* a - b, or 0 if b is the greater. */
static inline uint64_t excess(uint64_t a, uint64_t b)
{
    return a > b ? a - b : 0;
}

/* The time between the scheduler's ticks, at which CPU timers are checked. */
static inline uint64_t clock_kernel_tick(void)
{
    struct timespec resolution = {0};
    clock_getres(CLOCK_MONOTONIC_COARSE, &resolution);
    return resolution.tv_nsec > 1 ? (uint64_t)resolution.tv_nsec : 10 * MILLISECOND; /* gVisor */
}

/* How often a CPU timer of this interval really fires. */
static inline uint64_t clock_timer_period(uint64_t interval)
{
    return interval + excess(clock_kernel_tick(), interval);
}

static inline double to_milliseconds(uint64_t nanoseconds)
{
    return (double)nanoseconds / MILLISECOND;
}
