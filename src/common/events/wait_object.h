/* What a thread can wait for. The values of the enum are stored in journals. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Beside each kind stands what its `id` is. */
enum object_kind {
    OBJECT_UNKNOWN,
    OBJECT_FILE,       /* the inode; 0 if the call gave only a path */
    OBJECT_FILE_LOCK,  /* the inode */
    OBJECT_PIPE,       /* the inode, which both ends share */
    OBJECT_SOCKET,     /* the inode of the waiter's own end */
    OBJECT_EVENTFD,    /* 0: these have no inode of their own */
    OBJECT_EPOLL,      /* 0 */
    OBJECT_DESCRIPTOR, /* 0: any other without an inode, such as a timerfd */
    OBJECT_FUTEX,      /* the word's address, if nothing more is known of it */
    OBJECT_MUTEX,      /* its address, and so for the next three */
    OBJECT_RWLOCK,
    OBJECT_CONDITION,
    OBJECT_SEMAPHORE,
    OBJECT_THREAD,  /* its end: the tid */
    OBJECT_CHILD,   /* the pid; 0 for any */
    OBJECT_SIGNAL,  /* 0 */
    OBJECT_TIME,    /* 0: a plain sleep */
    OBJECT_BARRIER, /* its address */
    OBJECT_KIND_COUNT,
};

/* The values are stored in journals. */
enum wait_ending {
    ENDED_UNSEEN,
    ENDED_BY_OBJECT,
    ENDED_BY_TIMEOUT,
    ENDED_BY_SIGNAL,
    ENDED_BY_HANGUP, /* the other end is gone */
};

#define WAIT_MAX_OBJECTS 3

/* An address means something only within the waiter's process. */
struct wait_object {
    enum object_kind kind;
    int32_t descriptor; /* -1 if it has none */
    bool is_output;     /* the thread waits for room to write */
    uint64_t id;
    const char *name; /* a path, a socket's protocol, a type such as "timerfd"; or NULL */
};

static inline bool object_is_lock(enum object_kind kind)
{
    return kind == OBJECT_MUTEX || kind == OBJECT_RWLOCK;
}

static inline bool object_is_in_memory(enum object_kind kind)
{
    return (kind >= OBJECT_FUTEX && kind <= OBJECT_SEMAPHORE) || kind == OBJECT_BARRIER;
}
