/* What ended each wait of a thread, and who. A wait without an entry has an unknown waker. */
#pragma once

#include "read/profile/profile.h"

/* Files round times to a microsecond, so two that differ by this may be the same. */
#define ROUNDING_MS 0.002

/* Files hold the names of these, not the numbers. */
enum wake_kind {
    WAKE_OTHER,
    WAKE_START, /* no wait, but the thread's birth: the waker created it, or its process */
    WAKE_EXIT,  /* of a process */
    WAKE_JOIN,
    WAKE_PIPE,
    WAKE_SOCKET,
    WAKE_MUTEX,
    WAKE_CONDITION,
    WAKE_SEMAPHORE,
    WAKE_FUTEX,
    WAKE_EVENTFD,
    WAKE_SIGNAL,
    WAKE_FILE_LOCK,
    /* These two are causes in themselves, and have no waker. */
    WAKE_TIMEOUT,
    WAKE_DISK,
    WAKE_KIND_COUNT,
};

struct profile_wake {
    double start, end;  /* of the wait */
    double time;        /* when the waker did it; NAN is taken as `end` */
    const char *object; /* what was waited for, or NULL; files hold it only in markers */
    uint32_t waker;     /* a thread's index; PROFILE_NONE if it is unknown or was left out */
    int32_t waker_tid;  /* outlasts the index when a filter leaves the waker out; 0 if unknown */
    enum wake_kind kind;
};

/* Interns the object and fills in waker_tid. The waker must be in the profile already. */
void profile_add_wake(struct profile *profile, uint32_t thread, struct profile_wake wake);
/* The same for a caller that will put the waker's index right later. */
void thread_append_wake(struct profile *profile, uint32_t thread, struct profile_wake wake);

/* Call after the last one. Puts each thread's in order; where two overlap, the later one wins. */
void profile_settle_wakes(struct profile *profile);

/* The thread's last wake that starts before `time`, which may be over by then; or NULL. */
const struct profile_wake *thread_wake_before(const struct profile_thread *thread, double time);

/* The wake through which the path came onto the thread for this leg, or NULL. */
const struct profile_wake *thread_wake_into(const struct profile_thread *thread,
                                            struct profile_range leg);

#define WAIT_SCHEMA "Wait"
/* What ended the wait that a marker of that schema shows; NULL if unknown, or for any other. */
const struct profile_wake *marker_wake(const struct profile *profile,
                                       const struct profile_thread *thread,
                                       const struct profile_marker *marker);

bool wake_is_explained(const struct profile_wake *wake);

/* "pipe", "file lock"... An unknown name gives WAKE_OTHER. */
const char *wake_kind_name(enum wake_kind kind);
enum wake_kind wake_kind_of_name(const char *name);
