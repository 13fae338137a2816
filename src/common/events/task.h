/* What is known of a process and of a thread. The tasks stage keeps these; the others read them. */
#pragma once

#include <glib.h>

#include "common/base/clock.h"
#include "common/events/event.h"

struct process_info {
    uint32_t serial; /* unlike a pid, never reused */
    int32_t pid, parent_pid;
    uint64_t start, end; /* end is TIME_NEVER while it lives */
    bool existed;        /* it is older than the recording */
    char *name; /* after its last exec, or chosen by the program; NULL: its main thread's */
    char *type;
    uint64_t exec_time; /* of the current image; 0 if no exec was seen */
    uint64_t loaded_at; /* when the runtime last started after an exec; 0 if it never did */
    char *arguments;    /* each followed by NUL; NULL if unknown */
    size_t arguments_size;
    bool has_wait_status;
    int wait_status;
    struct event_quota quota; /* zero if there is none, or it is unknown */
    bool has_runtime;         /* libsetae reports from inside the current image */
    const char *obstacle;     /* why the timer cannot sample that, if known; lasts for ever */
    GQueue threads;           /* the living ones, as struct thread_info */
};

static inline bool process_lives(const struct process_info *process)
{
    return process && process->end == TIME_NEVER;
}

struct thread_info {
    uint32_t serial;
    struct process_info *process;
    int32_t tid;
    uint32_t creator; /* the serial of the thread that made it; 0 if unknown */
    uint64_t start, end;
    bool existed;
    char *name;
    uint64_t priority_time; /* since when `priority` holds; 0 if it is unknown */
    struct event_priority priority;
    const char *obstacle; /* why the timer cannot sample this one thread, or NULL */
    bool has_timer;       /* the runtime knows of it, if that is in its process */
    bool has_switches;    /* the kernel tells of its switches and its end */
};
