/* Records are stamped in ticks: of the CPU's counter where the kernel trusts it, else in ns. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#if defined(__x86_64__)
#include "common/wire/cpu_x86_64.h"
#elif defined(__aarch64__)
#include "common/wire/cpu_aarch64.h"
#else
#error "Setae runs on x86-64 and aarch64"
#endif

static inline uint64_t nanoseconds_of(const struct timespec *time)
{
    return (uint64_t)time->tv_sec * 1000000000u + (uint64_t)time->tv_nsec;
}

static inline uint64_t ticks_read(bool uses_counter)
{
    if (__builtin_expect(uses_counter, true))
        return cpu_counter();
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return nanoseconds_of(&time);
}
