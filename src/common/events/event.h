/*
 * Events: what every source yields, and every stage hands on. Sources overlap, so a fact may arrive
 * more than once. Pointers are valid only during the call that delivers the event. Strings end in
 * NUL and may hold any other bytes. Ids are those the recorder sees.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "common/events/allocation.h"
#include "common/events/file_use.h"
#include "common/events/marker.h"
#include "common/events/stack.h"
#include "common/events/wait_object.h"
#include "common/wire/touch.h"

enum event_type {
    /* Tasks. A process starts with the thread whose tid is its pid, and ends with its last one. */
    EVENT_THREAD_START, /* .start */
    EVENT_THREAD_END,
    EVENT_THREAD_NAME,    /* .text */
    EVENT_PROCESS_END,    /* ends whichever of its threads are left */
    EVENT_PROCESS_NAME,   /* .text, chosen by the program */
    EVENT_PROCESS_TYPE,   /* .text, chosen by the program */
    EVENT_EXEC,           /* .text: the new name */
    EVENT_ARGUMENTS,      /* .arguments of the current image */
    EVENT_NEXT_ARGUMENTS, /* .arguments of the exec that is about to be made */
    EVENT_EXIT_STATUS,    /* .wait_status; may come before or after the end */
    EVENT_SAMPLER, /* .text: why the timer cannot sample this image or thread, or NULL if it can */

    /* Code */
    EVENT_MAP,   /* .mapping: replaces whatever it overlaps */
    EVENT_UNMAP, /* .mapping: only start and end count */

    /* Time */
    EVENT_SAMPLE,       /* .sample */
    EVENT_SWITCH,       /* .context_switch */
    EVENT_ACCOUNTING,   /* .accounting */
    EVENT_WAIT,         /* .wait */
    EVENT_CALL,         /* .wait, with its .call */
    EVENT_WAKING,       /* .wait: only its peer, by whom the kernel says that it is woken */
    EVENT_TOUCH,        /* .touch */
    EVENT_IN_STEP,      /* .in_step */
    EVENT_PREEMPTED_IN, /* .stack, if it is waiting for a CPU at this time */
    EVENT_EXEC_ATTEMPT, /* the thread's timer ends here, unless it fails */
    EVENT_THROTTLE,     /* .throttle */
    EVENT_PRIORITY,     /* .priority */
    EVENT_QUOTA,        /* .quota */

    /* The rest of the machine */
    EVENT_CPU_LOAD, /* .cpu_load */
    EVENT_OUTSIDER, /* .outsider */

    /* From the program */
    EVENT_MARKER,     /* .marker */
    EVENT_COUNTER,    /* .counter */
    EVENT_ALLOCATION, /* .allocation */
    EVENT_RESIDENCE,  /* .residence */
    EVENT_FILE_USE,   /* .file */
    EVENT_HEAP,       /* .text: why this image's allocator cannot be seen, or NULL if it can */

    /* About the recording */
    EVENT_LOST,           /* .lost */
    EVENT_SWITCHES_BREAK, /* switch and task records are incomplete (for pid, if set) from here */
    EVENT_SWITCHES_WHOLE, /* to here */
    EVENT_LATE,           /* .since when the recorder should have looked */
    EVENT_STATE,          /* .state */
    EVENT_SETTLE,         /* every event up to here has been delivered */
    EVENT_RESTATE,        /* .share: whatever of it is still true is to be said again */
    EVENT_NO_ROOM,        /* .share: a stage has dropped an item of it, to stay within the budget */
    EVENT_FINISH,         /* the last event */

    /* Made by stages */
    EVENT_PROCESS, /* .change; a process starts before its first thread and ends after its last */
    EVENT_THREAD,  /* .change */
    EVENT_FILE_TOTAL, /* .file */
    EVENT_BLOCK,      /* .block, when it is made, restated and freed */
    EVENT_EDGE,       /* .edge */
    EVENT_STRETCH,    /* .stretch */
    EVENT_ONGOING,    /* .stretch: a wait that has not ended, whose stretch follows when it does */
};

enum event_origin {
    ORIGIN_PERF,
    ORIGIN_RUNTIME,
    ORIGIN_PROC,
    ORIGIN_RECORDER,
};

enum recording_state {
    RECORDING_STOPPED, /* the history is empty */
    RECORDING_ACTIVE,
    RECORDING_PAUSED,
};

enum task_change {
    TASK_STARTED,
    TASK_CHANGED,
    TASK_EXECED, /* a thread is told so while the others of its process still live */
    TASK_ENDED,
};

struct event_change {
    enum task_change kind;
    uint64_t run_time; /* of a thread that has ended, from the ledger on */
};

struct event_start {
    int32_t parent_pid, parent_tid; /* its creator; 0 if unknown */
    bool existed;                   /* it is older than this event, which is when it was found */
    const char *name;               /* NULL: its creator's */
};

struct event_arguments {
    const char *bytes; /* each argument followed by NUL */
    size_t size;
};

/* An executable mapping. */
struct event_mapping {
    uint64_t start, end, file_offset;
    const char *path;       /* as the process sees it; "[vdso]"; "" for anonymous memory */
    uint64_t device, inode; /* 0 if unknown */
    const uint8_t *build_id;
    size_t build_id_size; /* 0 if unknown */
    /* Not 0 if the memory is anonymous, but adjoins the file of `path`, which starts here. */
    uint64_t adjoined_file_start;
};

enum lateness_cause {
    LATE_FOR_NO_KNOWN_REASON,
    LATE_FOR_SYSTEM_CALL, /* at whose end it came */
    LATE_FOR_SIGNAL_MASK,
};

struct event_sample {
    const struct snapshot *snapshot;
    uint64_t period; /* the CPU time that it stands for */
    int cpu;         /* -1 if unknown */
    /* How much of the period had passed since it was due, if that is more than usual. */
    uint64_t lateness;
    enum lateness_cause lateness_cause;
    uint64_t tick; /* if it was taken on one of the kernel's ticks, the usual period; or else 0 */
};

enum switch_kind {
    SWITCH_IN,
    SWITCH_OUT_TO_SLEEP,
    SWITCH_OUT_PREEMPTED,
};

struct event_switch {
    enum switch_kind kind;
    int cpu;
};

enum run_state {
    RUN_STATE_ON_CPU,   /* the thread made the reading itself, so it is exact */
    RUN_STATE_RUNNABLE, /* on a CPU or waiting for one */
    RUN_STATE_ASLEEP,
    RUN_STATE_OFF_CPU, /* asleep or waiting for one, as it was when last seen */
};

#define ACCOUNTING_UNKNOWN UINT64_MAX

/* The kernel's totals for a thread since its birth. */
struct event_accounting {
    uint64_t run_time;
    uint64_t run_delay; /* or ACCOUNTING_UNKNOWN */
    uint64_t sleeps;    /* voluntary context switches, or ACCOUNTING_UNKNOWN */
    enum run_state state;
    int cpu; /* the one it last ran on; -1 if unknown */
};

/* The values are stored in journals. */
enum wait_kind {
    WAIT_SLEEP,
    WAIT_DISK, /* uninterruptible */
    WAIT_LOCK,
    WAIT_STOPPED,
    WAIT_TRACED,
};

/* A call that can wait, which the thread reports itself as it returns. */
struct event_call {
    uint64_t start;
    uint64_t due_at; /* of the timeout that ended it; 0 if unknown */
    /* 0 if it stands for itself. A brief one stands for this much of the time in brief calls. */
    uint64_t weight;
    bool stands_for_starved, stands_for_running; /* or else for blocked time */
    struct event_accounting totals;              /* unless it is brief */
    uint64_t running;                            /* within it, or ACCOUNTING_UNKNOWN */
    struct touch cause;                          /* that it had been waiting for */
};

/* The usual time between two looks at a thread. */
#define POLL_PERIOD (10 * MILLISECOND)

/* A look at a thread that is off the CPU by its own choice, or stopped; or a call of its. */
struct event_wait {
    enum wait_kind kind;
    enum wait_ending ending;
    bool is_fleeting;                /* it ended while it was being looked at */
    bool has_timeout;                /* or may have; not known of sockets */
    uint16_t object_count;           /* up to WAIT_MAX_OBJECTS */
    uint16_t unnamed_objects;        /* further descriptors */
    int32_t peer_tid;                /* holds the lock or the pipe's other end, or is awaited */
    const struct snapshot *snapshot; /* NULL if the recorder may not read it */
    const char *system_call;         /* lasts for ever; "" if unknown */
    const struct wait_object *objects;
    const struct event_call *call;
    uint64_t deadline; /* when its timeout was due, whatever ended it; 0 if unknown */

    struct frame variable; /* from the stacks stage on: where an object lies in a module's data */
    uint32_t peer;         /* from the tasks stage on: a serial, or 0 */
    uint32_t waker;        /* from the wakes stage on: who made the touch that fits, likewise */
    uint64_t woken_at;
};

/*
 * The thread took what it would have had to wait for, had it come sooner: data, or a task's end.
 * With OBJECT_UNKNOWN and no giver, it ends its own process.
 */
struct event_edge {
    enum object_kind object;
    uint32_t giver; /* of data, a serial; of an end, which may be long past, the tid or pid */
    uint64_t given_at;
};

/* Whether a thread's work is in step with the kernel's tick, as far as is known now. */
struct event_in_step {
    double blind_share; /* of its running time, which the timer's samples do not stand for */
    bool is_doubted;    /* there are signs of such a share, which prove nothing yet */
};

/* The process's cgroup was throttled for this long, and released since `released_after`. */
struct event_throttle {
    uint64_t duration;
    uint64_t released_after;
};

struct event_priority {
    int32_t nice;
    int32_t policy; /* SCHED_OTHER and so on */
    int32_t realtime_priority;
    const char *cpus; /* the affinity, as in "0-3,8" */
};

static inline bool priority_equal(const struct event_priority *a, const struct event_priority *b)
{
    return a->nice == b->nice && a->policy == b->policy &&
           a->realtime_priority == b->realtime_priority && strcmp(a->cpus, b->cpus) == 0;
}

/* The tightest CPU limit on the process's cgroup and those above it. */
struct event_quota {
    uint64_t allowance, period;
};

/* How one CPU spent the time from `since` to the event, in shares from 0 to 1. */
struct event_cpu_load {
    uint64_t since;
    int cpu;
    float idle, steal;
};

/* The event's pid is outside the recording, and used this much CPU since `since`. */
struct event_outsider {
    uint64_t since, run_time;
    int cpu; /* -1 if unknown */
    const char *name;
};

/* The values are stored in journals. */
enum loss_kind {
    LOSS_KERNEL_RECORDS,
    LOSS_TIMER_SAMPLES,
    LOSS_MARKERS,
    LOSS_CORRUPT_RECORDS, /* the program wrote over its ring */
    LOSS_CALLS,
    LOSS_THROTTLED_SAMPLING, /* counts spells in which the kernel took no samples */
    LOSS_TOUCHES,            /* left out on purpose, where a thread makes too many */
    LOSS_KIND_COUNT,
};

struct event_lost {
    enum loss_kind kind;
    uint64_t count;
    uint64_t since; /* the loss lies between then and the event's time */
};

struct event {
    enum event_type type;
    enum event_origin origin;
    uint64_t time;
    int32_t pid, tid;
    union {
        struct event_start start;
        const char *text;
        struct event_arguments arguments;
        int wait_status;
        struct event_mapping mapping;
        struct event_sample sample;
        struct event_switch context_switch;
        struct event_accounting accounting;
        struct event_wait wait;
        struct touch touch;
        struct event_edge edge;
        struct event_in_step in_step;
        struct event_throttle throttle;
        struct event_priority priority;
        struct event_quota quota;
        struct event_cpu_load cpu_load;
        struct event_outsider outsider;
        const struct marker *marker;
        struct counter_change counter;
        struct event_allocation allocation;
        struct event_residence residence;
        const struct block *block;
        const struct file_use *file;
        struct event_lost lost;
        uint64_t since;
        enum history_share share;
        enum recording_state state;
        struct event_change change;
        const struct stretch *stretch;
    };

    /* From the tasks stage on; NULL if unknown. A task is kept for a second after its end. */
    const struct process_info *process;
    const struct thread_info *thread; /* for a marker, the one that shows it */
    /* From the stacks stage on: its snapshot, unwound. A generated event may bring it instead. */
    struct stack *stack;
};

struct event_sink {
    void (*accept)(void *context, const struct event *event);
    void *context;
};

static inline void event_emit(const struct event_sink *sink, const struct event *event)
{
    sink->accept(sink->context, event);
}
