/* The system call that a sleeping thread is in, and what it waits for there. */
#pragma once

#include <glib.h>

#include "common/events/event.h"

#define NO_SYSTEM_CALL (-1)

struct system_call {
    long number;
    uint64_t arguments[6];
    uint64_t sp, pc;
};

/* Parses /proc/PID/task/TID/syscall. False for "running". */
bool system_call_parse(const char *text, struct system_call *call);

/* Returns how many bytes could be read. */
size_t task_read_memory(int32_t tid, uint64_t address, void *bytes, size_t size);

/*
 * Fills in the wait's call, object and holder, and corrects its kind. The strings last as long as
 * `object` is unchanged.
 */
void system_call_describe(const struct system_call *call, int32_t pid, int32_t tid,
                          struct event_wait *wait, GString *object);
