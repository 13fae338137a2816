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

#include "program/runtime/safe/cpu.h"
#include "program/runtime/safe/filter.h"

#define SYSTEM_CALL_PADDED(number, a, b, c, d, e, f, ...) \
    filter_system_call(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))
#define SYSTEM_CALL(name, ...) \
    SYSTEM_CALL_PADDED(SYS_##name, __VA_OPT__(__VA_ARGS__, ) 0, 0, 0, 0, 0, 0, 0)

/* Large and seldom used. It lies apart, so that a short process touches few pages of variables. */
#define BULKY __attribute__((section(".bss.bulky")))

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
