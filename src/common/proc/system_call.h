/* The system call that a sleeping thread is in, and what it waits for there. */
#pragma once

#include <glib.h>
#include <limits.h>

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

/* "read", or "system call 1234". It lasts for ever. */
const char *system_call_name(long number);

/* What a wait's objects lie in. */
struct object_room {
    struct wait_object objects[WAIT_MAX_OBJECTS];
    char names[WAIT_MAX_OBJECTS][PATH_MAX];
};

/* What a thread's descriptor leads to now. */
struct wait_object descriptor_describe(int32_t pid, int32_t tid, int descriptor,
                                       char name[PATH_MAX]);

/* Fills in the wait's call, objects and peer, and corrects its kind. */
void system_call_describe(const struct system_call *call, int32_t pid, int32_t tid,
                          struct event_wait *wait, struct object_room *room);
