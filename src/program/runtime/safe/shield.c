#include "program/runtime/safe/shield.h"

/* These kill if they are blocked when they arise. */
#define FAULTS                                                                             \
    (SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGSYS) | SIGNAL_BIT(SIGTRAP) | \
     SIGNAL_BIT(SIGILL) | SIGNAL_BIT(SIGFPE))

__thread struct shield shield __attribute__((tls_model("initial-exec")));

void shield_raise(void)
{
    uint64_t signals = ~FAULTS, mask = 0;
    if (!shield.depth && SYSTEM_CALL(rt_sigprocmask, SIG_BLOCK, &signals, &mask, sizeof mask) == 0)
        shield = (struct shield){.has_blocked = true, .mask = mask};
    shield.depth++;
}

void shield_lower(void)
{
    if (--shield.depth || !shield.has_blocked)
        return;
    uint64_t mask = shield.mask;
    shield.has_blocked = false;
    SYSTEM_CALL(rt_sigprocmask, SIG_SETMASK, &mask, 0, sizeof mask);
}
