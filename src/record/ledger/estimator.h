/* The two ways to learn a thread's states. Each books into the slices, and keeps its own notes. */
#pragma once

#include "record/ledger/slices.h"

struct totals_notes {
    uint64_t run_time, sleeps; /* of the latest reading, booked or not */
    bool has_taken_over;       /* and has had no reading since */
    bool may_be_waking;        /* it was runnable then, perhaps from a sleep that was not seen */
    /* A stretch of sleep between two readings, unseen unless the sleeps around it are alike. */
    struct wait *wait_before_unseen;
    uint64_t unseen_start;
};

/* Any but `take_over` and `read` may be NULL. */
struct estimator {
    /* The other has booked up to here. */
    void (*take_over)(struct slices *slices, struct totals_notes *notes, uint64_t time);
    void (*switched)(struct slices *slices, uint64_t time, const struct event_switch *change);
    /* `call_start`: the reading ends a long call that began then; or else TIME_NEVER. */
    void (*read)(struct slices *slices, struct totals_notes *notes, uint64_t time,
                 const struct event_accounting *reading, uint64_t call_start);
    void (*saw_wait)(struct slices *slices, struct totals_notes *notes, struct wait *wait);
    /* Books the running so far, so that it can be settled. A wait is left whole. */
    void (*cut)(struct slices *slices, uint64_t time);
    /* How long running time that is not booked can go on unnoticed. */
    uint64_t lag;
};

/* Switch records give the exact moments, and the totals correct them. */
extern const struct estimator by_switches;
/* The growth of the kernel's totals is laid out between one reading and the next. */
extern const struct estimator by_totals;
