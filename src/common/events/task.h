/* What is known of a process and of a thread. The ledger keeps these; other stages read them. */
#pragma once

#include "common/events/event.h"

enum task_change {
    TASK_STARTED,
    TASK_CHANGED,
    TASK_EXECED,
    TASK_ENDED,
};

struct process_info {
    uint32_t serial; /* unlike a pid, never reused */
    int32_t pid, parent_pid;
    uint64_t start, end; /* end is TIME_NEVER while it lives */
    bool existed;        /* it is older than the recording */
    char *name; /* after its last exec, or chosen by the program; NULL: its main thread's */
    char *type;
    uint64_t exec_time; /* of the current image; 0 if no exec was seen */
    char *arguments;    /* each followed by NUL; NULL if unknown */
    size_t arguments_size;
    bool has_wait_status;
    int wait_status;
    struct event_quota quota; /* zero if there is none, or it is unknown */
    bool has_runtime;         /* libsetae reports from inside the current image */
};

struct thread_info {
    uint32_t serial;
    struct process_info *process;
    int32_t tid;
    uint64_t start, end;
    char *name;
    uint64_t priority_time; /* since when `priority` holds; 0 if it is unknown */
    struct event_priority priority;

    /* With switch records the ledger knows these, and the thread needs little polling. */
    bool has_switches;
    bool is_asleep;
    uint32_t switches, sleeps; /* counts that wrap */
};
