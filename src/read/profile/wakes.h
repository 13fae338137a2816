/*
 * Each thread's waits, with the edge that ended each and the evidence for it. A row of no length is
 * an edge that did not block: a birth, or the taking of something that was there already.
 */
#pragma once

#include "common/events/wait_object.h"
#include "read/profile/profile.h"

/* Files round times to a microsecond, so two that differ by this may be the same. */
#define ROUNDING_MS 0.002

/* What ended a wait, or was to end it. Files hold the names of all these enums, not the numbers. */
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
    WAKE_BARRIER,
    WAKE_EVENTFD,
    WAKE_SIGNAL,
    WAKE_FILE_LOCK,
    /* These are causes in themselves, and have no waker. */
    WAKE_TIMEOUT,
    WAKE_DISK,
    WAKE_QUIT, /* no wait: this thread, and not the main one, ended the process */
    WAKE_KIND_COUNT,
};

/* What the thread asked for. */
enum wait_request {
    REQUEST_UNKNOWN,
    REQUEST_READ,
    REQUEST_WRITE,
    REQUEST_DISK, /* a sync, or any uninterruptible sleep */
    REQUEST_POLL, /* whichever comes first of several things */
    REQUEST_ACCEPT,
    REQUEST_CONNECT,
    REQUEST_SLEEP,
    REQUEST_CHILD,
    REQUEST_SPAWN, /* a new child's exec, after vfork */
    REQUEST_JOIN,
    REQUEST_LOCK, /* a mutex, an rwlock or a file's lock */
    REQUEST_GIL,
    REQUEST_FUTEX, /* any other word in memory: `subject` tells which kind */
    REQUEST_SIGNAL,
    REQUEST_COUNT,
};

/* Why the waker is believed to be the waker. */
enum wake_evidence {
    EVIDENCE_NONE,     /* there is no waker, or the file does not say */
    EVIDENCE_RESULT,   /* the kernel or the call's result named the task */
    EVIDENCE_TOUCH,    /* it was seen to write, unlock or signal the object */
    EVIDENCE_INFERRED, /* nothing was seen, but it is the one that fits */
    EVIDENCE_COUNT,
};

struct profile_wake {
    double start, end; /* of the wait */
    double time;       /* when the waker did it; before `start` only in a row of no length */
    double deadline;   /* when its timeout was due; 0 if it had none, or that is unknown */
    uint64_t address;  /* of an object in memory, or 0 */
    /* Each may be NULL. The object's name holds the symbol, if it has one. */
    const char *object, *symbol, *call;
    /* Indexes of threads; PROFILE_NONE if one is unknown or was left out. */
    uint32_t waker;
    uint32_t peer;     /* held the lock when the wait began, or has the other end */
    int32_t waker_tid; /* outlasts the index when a filter leaves the waker out; 0 if unknown */
    enum wake_kind kind : 8;
    enum wait_request request : 8;
    enum object_kind subject : 8;
    enum wait_ending ending : 8;
    enum wake_evidence evidence : 8;
    bool is_brief : 1;     /* it stands for many waits, each too brief to report, and is like one */
    bool has_peer : 1;     /* even if it was left out */
    bool may_time_out : 1; /* it was seen from outside, and has a timeout */
    bool is_open : 1;      /* it outlasted the recording */
};

static inline size_t thread_wake_count(const struct profile_thread *thread)
{
    return thread->wakes ? thread->wakes->len : 0;
}

static inline struct profile_wake *thread_wake_at(const struct profile_thread *thread, size_t row)
{
    return thread->wakes ? &g_array_index(thread->wakes, struct profile_wake, row) : NULL;
}

#define FOR_EACH_WAKE(wake, thread) FOR_EACH(struct profile_wake, wake, (thread)->wakes)

/* Interns its strings, and fills in waker_tid if the waker is in the profile already. */
void profile_add_wake(struct profile *profile, uint32_t thread, struct profile_wake wake);
/* The same for a caller that will call wake_renumber(). */
void thread_append_wake(struct profile *profile, uint32_t thread, struct profile_wake wake);
/* `places` gives each thread's new index. */
void wake_renumber(struct profile_wake *wake, const uint32_t *places);

/*
 * Call after the last one. Puts each thread's in order; where two overlap, the later one wins. An
 * open wait and its continuation become one.
 */
void profile_settle_wakes(struct profile *profile);

/* The thread's last wake that starts before `time`, which may be over by then; or NULL. */
const struct profile_wake *thread_wake_before(const struct profile_thread *thread, double time);

/* The wake through which the path came onto the thread for this leg, or NULL. */
const struct profile_wake *thread_wake_into(const struct profile_thread *thread,
                                            struct profile_range leg);

static inline bool wake_has_blocked(const struct profile_wake *wake)
{
    return wake->end > wake->start;
}

/* The names of an enum's values, such as "pipe" or "file lock". Each list ends in NULL. */
extern const char *const wake_kind_names[],
    *const wait_request_names[], *const object_kind_names[], *const wait_ending_names[],
                                                                 *const wake_evidence_names[];
/* 0 for a name that is not in the list. */
unsigned value_of_name(const char *const *names, const char *name);

static inline const char *wake_kind_name(enum wake_kind kind)
{
    return wake_kind_names[kind];
}
