/*
 * One thread's time, booked by state. Slices stay open to correction until they are settled,
 * because the kernel reports a wait for the CPU only after it has ended.
 */
#pragma once

#include <glib.h>

#include "common/events/stretch.h"
#include "common/events/task.h"
#include "record/ledger/axis.h"
#include "record/ledger/thresholds.h"

/* In the order in which a slice lays them out. */
enum part {
    PART_BLOCKED,
    PART_WAKING, /* runnable after a sleep, or new */
    PART_RUNNING,
    PART_PREEMPTED,
    PART_UNKNOWN,
    PART_COUNT,
};

enum slice_kind {
    SLICE_MIXED,   /* many pieces, each too short for a slice of its own */
    SLICE_PLAIN,   /* one piece; if it is a sleep, the short sleeps that were seen stand for it */
    SLICE_OWN_WAIT /* one sleep or its waking, which only `wait` may stand for */
};

/*
 * A sleep that was seen stands only for others of about its length, where switch records give that.
 * The shortest are seldom seen, and would otherwise go to a longer sleep elsewhere in the program.
 */
enum sleep_class {
    SLEEP_TINY,  /* shorter than the grain */
    SLEEP_BRIEF, /* shorter than three */
    SLEEP_OTHER,
    SLEEP_CLASS_COUNT,
};

/* An axis for each sleep_class runs along the blocked time that has no wait of its own. */
enum {
    AXIS_PERF = SLEEP_CLASS_COUNT, /* this and the next, along the running time */
    AXIS_TIMER,
    AXIS_STARVED, /* picks of calls that did not sleep, along the waits that are in the pool */
    AXIS_COUNT,
};

struct slice {
    uint64_t start;
    uint64_t parts[PART_COUNT];
    enum slice_kind kind;
    enum sleep_class sleep_class;
    struct wait *wait;          /* NULL if the sleep was not seen */
    struct wait *call;          /* the long call that it lies in, if the thread has reported one */
    struct stack *preempted_in; /* if that is known */
    uint64_t woken_at;          /* by the waker's or the timeout's moment; 0 if unknown */
    uint32_t wakes;
    int cpu;
};

struct slices {
    uint64_t grain;     /* pieces shorter than this share slices */
    GArray *list;       /* booked, not yet settled */
    uint64_t since;     /* the end of what is booked */
    uint64_t sealed_at; /* no slice reaches across this moment, whose totals are exact */
    int cpu;
    bool has_switches;

    enum part current;          /* what it has been doing since, as far as is known */
    struct wait *wait;          /* the current sleep, once seen */
    struct wait *woken_from;    /* the sleep that was booked last, if nothing has been since */
    struct stack *preempted_in; /* of the current wait for a CPU, once seen */

    /* The kernel's totals that `since` corresponds to, and when they were last read. */
    bool has_baseline;
    uint64_t run_time, run_delay, read_at;
    uint64_t squared_at; /* later sleeps may still hold the waits for a CPU that followed them */
    struct event_accounting last_read; /* booked or not */
    bool has_taken_over;               /* from the switch records, with no reading since */
    bool may_be_waking; /* it was runnable then, perhaps from a sleep that was not seen */
    uint64_t starved_total, sampled_at;
    uint64_t started_at;      /* when it had just got its first CPU, if known */
    uint64_t in_bursts_until; /* the run time up to which its last sleep counts as recent */

    struct axis axes[AXIS_COUNT];
    double seen_sleep_credit[SLEEP_CLASS_COUNT];
    const char
        *picked_calls[4]; /* the system calls that the thread has lately reported, newest first */
};

void slices_init(struct slices *slices, const struct thread_info *thread, uint64_t grain);
void slices_deinit(struct slices *slices);

void slices_note_call(struct slices *slices, const char *system_call);
/* Whether the current sleep was seen in a hook, in a call of which the thread has sent picks. */
bool slices_wait_is_picked(const struct slices *slices);
enum sleep_class slices_class_of(const struct slices *slices, uint64_t duration);

/* Appends a piece; ends the current sleep after `duration`; books the current state up to a time.
 */
void slices_book(struct slices *slices, enum part part, uint64_t duration);
void slices_book_sleep(struct slices *slices, uint64_t duration);
void slices_book_current(struct slices *slices, uint64_t until);

/*
 * A sleep is booked until its thread has a CPU again, and only the poller's totals say how much of
 * that was a wait for one. These turn the ends of sleeps into other parts, by at most `amount`.
 */
/* The time after the moments at which they are known to have been woken. Returns what is left. */
uint64_t slices_book_known_wakings(struct slices *slices, uint64_t amount);
/* Among the other sleeps, and one that is not booked yet and has lasted for `unbooked`. */
void slices_book_other_wakings(struct slices *slices, uint64_t amount, uint64_t unbooked);
/* The cost of the switches. */
void slices_book_switching(struct slices *slices, uint64_t amount);
/* The latest first, however old. */
void slices_take_back_sleep(struct slices *slices, enum part part, uint64_t amount);

static inline struct slice *slice_at(const struct slices *slices, unsigned index)
{
    return &g_array_index(slices->list, struct slice, index);
}

static inline uint64_t slice_duration(const struct slice *slice)
{
    uint64_t duration = 0;
    for (int part = 0; part < PART_COUNT; part++)
        duration += slice->parts[part];
    return duration;
}
