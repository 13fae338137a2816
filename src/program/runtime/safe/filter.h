/*
 * A program's seccomp filters were written without our system calls in mind, and may kill for one.
 * So the runtime keeps a copy of each, and puts every call of its own to them before the kernel.
 */
#pragma once

#include <linux/filter.h>
#include <stdatomic.h>
#include <stdbool.h>

extern atomic_bool is_filtered __attribute__((visibility("hidden")));

/* From here on, a call that it would not allow is not made. False if it could not be copied. */
bool filter_add(const struct sock_fprog *program);
void filter_forbid_all(void);

bool filter_would_allow(const struct sock_fprog *program, long number, const long arguments[6]);
bool filter_allows(long number, const long arguments[6]);
/* Gives -EPERM for a call that is not allowed. */
long filter_system_call(long number, long a, long b, long c, long d, long e, long f);
