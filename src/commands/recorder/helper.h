/*
 * The recorder's helpers: small processes that wait() does not report, and that hold nothing of the
 * program's open. They are started before the engines, which would follow them.
 */
#pragma once

#include <signal.h>
#include <stddef.h>
#include <stdint.h>

/* Like fork(). The helper has every signal blocked, and only the descriptors in `kept`. */
int32_t helper_fork(const char *name, const int *kept, size_t count);

/* Waits for it to end. Accepts 0. */
void helper_wait(int32_t pid);

/* Also the two that libc keeps for itself, which anyone can send. Returns the set. */
sigset_t signals_block_all(void);
