/* One thread's slices, and the estimator that books them for now. */
#pragma once

#include "record/ledger/estimator.h"

struct timeline {
    struct slices slices;
    const struct estimator *estimator;
    struct totals_notes notes;
    struct event_accounting latest; /* reading */
    uint64_t started_at;            /* when it had just got its first CPU, if known */
};

void timeline_init(struct timeline *timeline, uint64_t start, bool existed, bool has_switches,
                   uint64_t grain);
void timeline_deinit(struct timeline *timeline);

static inline bool timeline_has_switches(const struct timeline *timeline)
{
    return timeline->estimator == &by_switches;
}

/* Switches are gained right after a reading, which gives the state to go on from. */
void timeline_set_has_switches(struct timeline *timeline, bool has_switches, uint64_t time);

void timeline_switch(struct timeline *timeline, uint64_t time, const struct event_switch *change);
/* Something shows that the thread was on a CPU at this time. */
void timeline_seen_running(struct timeline *timeline, uint64_t time, int cpu);
void timeline_reading(struct timeline *timeline, uint64_t time,
                      const struct event_accounting *reading);
/* Both take over the caller's reference. The second is for a long call that ends now. */
void timeline_wait(struct timeline *timeline, struct wait *wait);
void timeline_call(struct timeline *timeline, uint64_t time, const struct event_call *call,
                   struct wait *wait);

/* Where it is waiting for a CPU. */
void timeline_preempted_in(struct timeline *timeline, struct stack *stack);

/* From here on, the kernel's totals are another task's: that of a thread that made an exec. */
void timeline_rebase(struct timeline *timeline, uint64_t time);

/* Books the running so far, so that it can be settled. A wait is left whole. */
void timeline_cut(struct timeline *timeline, uint64_t time);
/* Books all that is left. `is_exact`: the thread was in its current state right up to `time`. */
void timeline_close(struct timeline *timeline, uint64_t time, bool is_exact);

/* Including a wait that is still going on. */
uint64_t timeline_starved_time(const struct timeline *timeline, uint64_t now);
