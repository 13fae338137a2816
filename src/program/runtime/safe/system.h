/*
 * This folder holds all that the signal handler can reach. Nothing in it waits, takes a lock, uses
 * malloc or changes errno.
 *
 * System calls are made directly: so they are no cancellation points, and no interposer, ours or
 * another's, sees them. A failure gives a negative errno value.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <sys/syscall.h>

#include "program/runtime/safe/filter.h"

#if defined(__x86_64__)
#include "program/runtime/safe/cpu_x86_64.h"
#elif defined(__aarch64__)
#include "program/runtime/safe/cpu_aarch64.h"
#endif

static inline __attribute__((always_inline)) long system_call(long number, long a, long b, long c,
                                                              long d, long e, long f)
{
    if (__builtin_expect(atomic_load_explicit(&is_filtered, memory_order_relaxed), false))
        return filter_system_call(number, a, b, c, d, e, f);
    return cpu_system_call(number, a, b, c, d, e, f);
}

#define SYSTEM_CALL_PADDED(number, a, b, c, d, e, f, ...) \
    system_call(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))
#define SYSTEM_CALL(name, ...) \
    SYSTEM_CALL_PADDED(SYS_##name, __VA_OPT__(__VA_ARGS__, ) 0, 0, 0, 0, 0, 0, 0)

/* By a seccomp filter that denies even the few calls without which the runtime can do nothing. */
extern atomic_bool is_confined __attribute__((visibility("hidden")));

static inline bool may_call_kernel(void)
{
    return !atomic_load_explicit(&is_confined, memory_order_relaxed);
}

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

static inline size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* Copies at most `limit` bytes of the text, which may be NULL, and a NUL. Returns the new end. */
static inline char *copy_text(char *to, const char *text, size_t limit)
{
    for (; text && limit && *text; limit--)
        *to++ = *text++;
    *to = '\0';
    return to + 1;
}
