/*
 * A handler of the program's may leave by longjmp() or an exception, or switch coroutines, and a
 * thread may be cancelled at any instruction. So signals wait while the runtime holds anything.
 * Shields nest, and the thread's true mask cannot be read or changed under one.
 */
#pragma once

#include <signal.h>

#include "program/runtime/safe/system.h"

/* A set of signals as the kernel has it. */
#define SIGNAL_BIT(signal) (UINT64_C(1) << ((signal)-1))

struct shield {
    unsigned depth;
    bool has_blocked;
    uint64_t mask; /* from before */
};

extern __thread struct shield shield __attribute__((tls_model("initial-exec")));

void shield_raise(void);
void shield_lower(void);

/* The same as raising it, for a caller that no signal can reach as it is. */
static inline void shield_assume(void)
{
    shield.depth++;
}

static inline void shield_lower_at_end(const bool *unused)
{
    (void)unused;
    shield_lower();
}

/* To the end of the scope. */
#define SHIELDED                                                                \
    __attribute__((cleanup(shield_lower_at_end), unused)) const bool shielded = \
        (shield_raise(), true)
