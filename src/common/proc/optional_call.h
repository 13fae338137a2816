/* System calls that a recording can do without, and for which a seccomp filter may kill. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/*
 * Like syscall(), for a call that changes nothing outside its process. Under a filter, each kind
 * is first tried in a throw-away child. If that dies, this call and all later ones fail with EPERM.
 */
#define optional_system_call(number, ...) optional_call(number, (const long[6]){__VA_ARGS__})

long optional_call(long number, const long arguments[6]);

/* A bit for each of up to 64 calls that a filter punishes. They are tried with -1 and zeros. */
uint64_t calls_find_fatal(const short *numbers, size_t count);
