/*
 * What /proc says of a thread of this process. This takes a descriptor, so it is only for a new
 * image and the library's control calls. It makes no kind of call that a loader has not made.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct status {
    bool is_nested; /* in a pid namespace below that of /proc */
    uint32_t threads;
    uint32_t filters; /* of seccomp; before Linux 5.9, 1 for any number */
    uint64_t queued_signals, signal_limit;
    uint64_t blocked_signals, caught_signals;
    uint64_t size; /* what reading it has added to the kernel's count of bytes read */
};

/* 0 means the first thread. False if it cannot be read. */
bool status_read(int32_t tid, struct status *status);
