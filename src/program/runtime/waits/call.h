/* A call that can wait, as its hook describes it. */
#pragma once

#include <sys/select.h>

#include "program/runtime/safe/threads.h"

/* Beside each stand its `object` and `detail`, and what a result means if that is not libc's. */
enum call_kind {
    CALL_OTHER,
    CALL_SLEEP,
    CALL_READ, /* the descriptor, and so down to CALL_FILE_LOCK */
    CALL_WRITE,
    CALL_SYNC,
    CALL_ACCEPT,
    CALL_CONNECT,
    CALL_FILE_LOCK,
    CALL_POLL,   /* the list, and its length */
    CALL_SELECT, /* a struct descriptor_sets */
    CALL_EPOLL,  /* the descriptor, and the list of events */
    CALL_JOIN,   /* the tid */
    CALL_CHILD,  /* the result is the pid of a child that has ended, or else 0 */
    CALL_SIGNAL,
    CALL_MEMORY, /* its address, and its enum medium */
};

struct descriptor_sets {
    int count;
    const fd_set *readable, *writable;
};

/* A time that the call was given. One behind a pointer is read only once the call has read it. */
struct timeout {
    enum {
        TIMEOUT_NONE,
        TIMEOUT_NANOSECONDS,
        TIMEOUT_SPAN,    /* `time`, which may be NULL, as for the next */
        TIMEOUT_INSTANT, /* by the monotonic clock or the time of day */
    } kind;
    union {
        uint64_t nanoseconds;
        const struct timespec *time;
    };
};

struct waiting_call {
    enum call_kind kind;
    uint16_t system_call; /* that it mostly waits in */
    uintptr_t object, detail;
    const void *function, *caller;
    struct timeout timeout;

    /* From waiting_begin(). */
    struct thread *thread; /* NULL if the call is of no interest */
    uint64_t start;
    struct call_site *site;
    bool is_measured;
    uint64_t run_time, sleeps; /* before it, if so */
};
