/*
 * What went wrong in a run, and the facts that show it. Nothing here is a sentence: wording.h makes
 * those on output. A clue names a thread by its index, so a part of a profile cannot tell of the
 * threads that it leaves out.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Files hold the names of these, and of the clues, not the numbers. */
enum finding_kind {
    FINDING_OTHER,
    FINDING_STARVED,
    FINDING_THROTTLED,
    FINDING_STOPPED,
    FINDING_LOCK,
    FINDING_DEADLOCK,
    FINDING_GIL,
    FINDING_STEAL,
    FINDING_MEMORY_GROWTH,
    FINDING_SLOWEST_RANK,
    FINDING_SAMPLING_THROTTLED,
    FINDING_BUFFER_FULL,
    FINDING_PROFILER_LATE,
    FINDING_KIND_COUNT,
};

/* Each comment says which members of the clue count. Times are milliseconds, and sizes bytes. */
enum clue_kind {
    CLUE_UNKNOWN,
    /* These have a `thread`. */
    CLUE_THREAD,      /* no more than a mention */
    CLUE_SUBJECT,     /* whom the finding is about, and the `amount` of its life */
    CLUE_RIVAL,       /* it had the CPU meanwhile */
    CLUE_HOLDER,      /* of a lock when a wait began; or of the GIL, for an `amount` of time */
    CLUE_RELEASER,    /* it let go of the lock */
    CLUE_AWAITS_LOCK, /* the next in a circle, and the `name` of the lock that it holds */
    CLUE_AWAITS_PIPE, /* the same at the other end of a pipe */
    CLUE_AWAITS_END,  /* the same, whose end is awaited */
    /* These have none. */
    CLUE_WORDS,        /* `name`: a piece of a sentence, from a file that had no clues */
    CLUE_FELLOWS,      /* a `number` of other threads lost an `amount` in the same way */
    CLUE_NICE,         /* `number` */
    CLUE_POLICY,       /* `name` */
    CLUE_ALLOWED_CPUS, /* their `number`, and their list as `name` */
    CLUE_IDLE_CPUS,    /* the same */
    CLUE_OUTSIDER,     /* a rival outside the recording: its `name`, and its pid as `number` */
    CLUE_OTHER_RIVALS, /* `number` */
    CLUE_CPUS_BUSY,    /* the rivals used at least half of them */
    CLUE_QUOTA,        /* `amount`, or 0 if it is not known */
    CLUE_PERIOD,       /* of the quota: `amount` */
    CLUE_DEBUGGER,     /* what stopped a thread */
    CLUE_SIGNAL,       /* the same */
    CLUE_LONGEST_WAIT, /* its `amount`, and the `name` of what it was for */
    CLUE_BRIEF_WAITS,  /* the `name` of what one of them was for */
    CLUE_CALL,         /* the `name` of the call in which the next clue is awaited */
    CLUE_FUNCTION,     /* the busiest, or the one that holds an `amount` of memory: `name` */
    CLUE_SINCE,        /* `amount`: a time in the profile */
    CLUE_DURATION,     /* `amount` */
    CLUE_SHARE,        /* `amount`, from 0 to 1 */
    CLUE_LOST,         /* a `number` of records, and the `name` of their kind */
    CLUE_BEFORE,       /* `amount` of memory */
    CLUE_AFTER,        /* the same */
    CLUE_NO_HEAP,      /* allocations were not recorded */
    CLUE_RANK,         /* its `number`, its host as `name`, and the `amount` of its time */
    CLUE_MEDIAN_RANK,  /* among a `number` of them, and the `amount` of its time */
    CLUE_OUTSIDE_MPI,  /* those times leave out MPI's calls */
    CLUE_KIND_COUNT,
};

struct profile_clue {
    enum clue_kind kind;
    uint32_t thread; /* PROFILE_NONE if it is unknown or was left out */
    const char *name;
    double number, amount;
};

struct clue_span {
    uint32_t first, count;
};

struct profile_finding {
    enum finding_kind kind;
    int32_t pid, tid; /* 0 if it is not about one */
    double ms;
    struct clue_span clues;
    const char *process; /* the id of its process, where pids may repeat; or NULL */
    const char *origin;  /* in a merged profile, the origin_text() of its recording; or NULL */
    bool is_of_whole;    /* it covers more of the recording's time than the profile does */
};
