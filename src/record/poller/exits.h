/*
 * Exit statuses from the kernel's process connector, for kernels whose pidfds do not keep them. It
 * answers root, and from Linux 6.6 anyone, but only outside containers.
 */
#pragma once

#include <stdint.h>

/* NULL where it is not needed or cannot be had. The others accept that. */
struct exits *exits_open(void);
void exits_close(struct exits *exits);

void exits_collect(struct exits *exits);
/* The wait status of a process that ended at about this time, or -1. */
int exits_status(const struct exits *exits, int32_t pid, uint64_t ended_at);
