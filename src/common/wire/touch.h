/* What a call did to something that threads wait on. Wakes are found by matching these. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* For this many microseconds after a touch, a thread leaves out those that are just like it. */
#define TOUCH_SPACING 250

/* Beside each stands what its `id` is. */
enum medium {
    MEDIUM_NONE,
    MEDIUM_PIPE,        /* made of the inode, which both ends share */
    MEDIUM_UNIX_SOCKET, /* the inode of the caller's end */
    MEDIUM_IP_SOCKET,   /* made of both addresses; the other end's differs in the lowest bit */
    MEDIUM_LISTENER,    /* made of its port or path */
    MEDIUM_EVENTFD,     /* made up by the process that first met it; `detail` is its descriptor */
    MEDIUM_FILE,        /* made of the inode; a touch is of a lock on it */
    MEDIUM_TIMER,       /* 0 */
    MEDIUM_PROCESS_END, /* the pid; 0 in a touch that ends its own process, or finds no end */
    MEDIUM_SIGNAL,      /* the pid that it is sent to; 0 for the caller's own */
    MEDIUM_THREAD_END,  /* the tid; in a touch the pthread_t, as an ended thread has no tid */
    MEDIUM_MUTEX, /* its address, as below; `detail` is 1 if processes are known to share it */
    MEDIUM_RWLOCK,
    MEDIUM_CONDITION,
    MEDIUM_SEMAPHORE,
    MEDIUM_FUTEX,
    MEDIUM_BARRIER,
    MEDIUM_COUNT,
};

/* A waiter names the role of the touch that it has been waiting for. */
enum touch_role {
    ROLE_GIVE,  /* writes, releases or signals */
    ROLE_TAKE,  /* reads, which makes room; joins or reaps */
    ROLE_CLOSE, /* one descriptor of it, which need not be the last */
    /* Neither end of a unix socket can ask which the other is, so each says how it came about. */
    ROLE_PAIRED,     /* `detail` is the other end */
    ROLE_CONNECTING, /* `detail` is made of the listener and the client's pid, here and below */
    ROLE_REFUSED,    /* also of a question after a child, if none has ended */
    ROLE_ACCEPTED,
    ROLE_COUNT,
};

struct touch {
    uint64_t id, detail;
    uint32_t medium, role;
};

_Static_assert(sizeof(struct touch) == 24, "wire layout");

static inline bool medium_is_in_memory(enum medium medium)
{
    return medium >= MEDIUM_MUTEX;
}

static inline uint64_t scatter(uint64_t value)
{
    return value * UINT64_C(0x9e3779b97f4a7c15);
}
