/*
 * A program's seccomp filters were written without our system calls in mind, and may kill for one.
 * So the runtime keeps a copy of each, and puts every call of its own to them before the kernel.
 */
#pragma once

#include <linux/filter.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

extern atomic_bool is_filtered __attribute__((visibility("hidden")));
/* By a filter that the program has installed, and that may punish. */
extern atomic_bool is_sandboxed __attribute__((visibility("hidden")));

/* Not even the few calls without which the runtime can do nothing may be made. */
extern atomic_bool is_confined __attribute__((visibility("hidden")));

static inline bool may_call_kernel(void)
{
    return !atomic_load_explicit(&is_confined, memory_order_relaxed);
}

struct filter {
    const struct filter *earlier;
    struct sock_fprog program;
    struct sock_filter steps[];
};

/* From here on, a call that it would not allow is not made. `copy` has room for the steps. */
void filter_add(const struct sock_fprog *program, struct filter *copy);
/* The same for calls that are given by their places in own_calls.h, and for all. */
void filter_forbid(uint64_t calls);
void filter_forbid_all(void);

bool filter_would_allow(const struct sock_fprog *program, long number, const long arguments[6]);
/* Gives -EPERM for a call that is not allowed. */
long filter_system_call(long number, long a, long b, long c, long d, long e, long f);
