/*
 * One thread's time, booked by state. Switch records give the exact moments; without them, the
 * kernel's totals are laid out between one reading and the next. Slices stay open to correction
 * until they are settled, because the kernel reports a wait for the CPU only after it has ended.
 */
#pragma once

#include <glib.h>

#include "common/events/stretch.h"
#include "record/ledger/axis.h"

#define LONGEST_SCHEDULER_TICK (10 * MILLISECOND)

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
    SLICE_OWN_WAIT /* one sleep, which only `wait` may stand for */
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

struct slice {
    uint64_t start;
    uint64_t parts[PART_COUNT];
    enum slice_kind kind;
    enum sleep_class sleep_class;
    struct wait *wait; /* NULL if the sleep was not seen */
    uint32_t wakes;
    int cpu;
};

struct timeline {
    uint64_t grain;    /* pieces shorter than this share slices */
    GArray *slices;    /* booked, not yet settled */
    uint64_t since;    /* the end of what is booked */
    enum part current; /* what it has been doing since, as far as is known */
    struct wait *wait; /* the current sleep, once seen */
    uint64_t look_period;
    int cpu;
    bool has_switches;

    /* The kernel's totals that `since` corresponds to. */
    bool has_baseline;
    uint64_t run_time, run_delay, sleeps;
    uint64_t read_at, last_run_time; /* the latest reading, booked or not */
    uint64_t sampled_at;

    /* A stretch of sleep between two readings, unseen unless the sleeps around it are alike. */
    struct wait *wait_before_unseen;
    uint64_t unseen_start;

    /* Along the blocked time that has no wait of its own. */
    struct axis seen_sleeps[SLEEP_CLASS_COUNT];
    double seen_sleep_credit[SLEEP_CLASS_COUNT];
    uint64_t starved_total;
};

void timeline_init(struct timeline *timeline, uint64_t start, bool existed, bool has_switches,
                   uint64_t grain);
void timeline_deinit(struct timeline *timeline);

void timeline_switch(struct timeline *timeline, uint64_t time, const struct event_switch *change);
/* Something shows that the thread was on a CPU at this time. */
void timeline_seen_running(struct timeline *timeline, uint64_t time, int cpu);
/* Takes over the caller's reference. */
void timeline_wait(struct timeline *timeline, struct wait *wait, uint64_t look_period);
/* From readings.c. */
void timeline_reading(struct timeline *timeline, uint64_t time,
                      const struct event_accounting *reading);

void timeline_lose_switches(struct timeline *timeline, uint64_t time);
/* Call right after a reading, which gives the state to go on from. */
void timeline_gain_switches(struct timeline *timeline, uint64_t time);

/* From here on, the kernel's totals are another task's: that of a thread that made an exec. */
void timeline_rebase(struct timeline *timeline, uint64_t time);

/* Books the running so far, so that it can be settled. A wait is left whole. */
void timeline_cut(struct timeline *timeline, uint64_t time);
/* Books all that is left. `is_exact`: the thread was in its current state right up to `time`. */
void timeline_close(struct timeline *timeline, uint64_t time, bool is_exact);

/* Including a wait that is still going on. */
uint64_t timeline_starved_time(const struct timeline *timeline, uint64_t now);

/* For readings.c: append a piece, and end the current sleep after `duration`. */
void timeline_book(struct timeline *timeline, enum part part, uint64_t duration);
void timeline_book_sleep(struct timeline *timeline, uint64_t duration);

static inline struct slice *timeline_slice(const struct timeline *timeline, unsigned index)
{
    return &g_array_index(timeline->slices, struct slice, index);
}

static inline uint64_t slice_duration(const struct slice *slice)
{
    uint64_t duration = 0;
    for (int part = 0; part < PART_COUNT; part++)
        duration += slice->parts[part];
    return duration;
}
