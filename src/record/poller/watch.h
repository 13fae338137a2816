/* What the poller keeps of each task, shared by its files. */
#pragma once

#include "common/events/task.h"
#include "common/proc/cgroup.h"
#include "common/proc/system_call.h"
#include "record/poller/discovery.h"
#include "record/poller/exits.h"
#include "record/poller/peeks.h"
#include "record/poller/pipes.h"
#include "record/poller/whereabouts.h"

#define SLEEPER_STACK_SIZE (128 << 10)

/* One for all the processes in it. Counted with g_rc_box_acquire(). */
struct shared_cgroup {
    struct cgroup cgroup;
    struct poller *poller;
    char *membership;
    uint64_t next_quota_check, throttled_at;
    struct event_throttle throttle; /* found in this round */
};

enum process_counter {
    COUNTER_CPU,
    COUNTER_MEMORY,
    COUNTER_PEAK_MEMORY,
    COUNTER_READ,
    COUNTER_WRITTEN,
    PROCESS_COUNTER_COUNT,
};

struct process_watch {
    const struct process_info *info; /* NULL once it has ended */
    GList link;
    int32_t pid;
    int pidfd; /* -1 if there is none */
    bool was_polled, has_run, needs_status;
    unsigned argument_attempts;
    uint64_t stack_start; /* differs from image to image; 0 if unknown */
    uint64_t ended_at;
    struct shared_cgroup *cgroup;
    struct kept_file membership, memory, io;
    uint64_t counted_at, cpu_time;
    double levels[PROCESS_COUNTER_COUNT];
};

struct thread_watch {
    const struct thread_info *info;
    struct process_watch *process;
    unsigned turn; /* its place in the poller's list */
    uint64_t looked_at, checked_at, active_at;
    uint64_t revisit_at;          /* when to ask again who holds what it waits for; 0 for never */
    bool has_switched, is_asleep; /* since the last look, and by the later of record and look */
    bool is_preempted;            /* by its latest record */
    uint32_t recorded_sleeps;
    bool is_in_seen_sleep; /* nothing need be read until it runs again */
    bool was_runnable, was_stopped;
    char kernel_name[TASK_NAME_SIZE]; /* empty until it has been read */
    struct schedstat totals;
    uint64_t sleeps;   /* by the switch records if it has them, or else by the kernel's count */
    uint64_t slept_at; /* when that count was last found to have grown */
    uint64_t recent_run, recent_delay; /* sums that fade */
    struct peeks *peeks;               /* NULL unless only the timer samples it, and it is busy */
    struct whereabouts *whereabouts;   /* NULL unless it often waits for a CPU */
    struct event_in_step in_step;      /* as last told */
    struct kept_file schedstat, system_call, stat, status;
};

struct poller {
    struct event_sink sink;
    GHashTable *threads_by_id, *processes_by_id;
    GArray *turns;
    GQueue processes, ended_processes;
    struct discovery discovery;
    uint64_t stirred_at; /* when a thread was last born or fell asleep, or the like */

    GHashTable *cgroups; /* by membership */
    struct shared_cgroup *own_cgroup;
    char *mounts;

    struct note_taker note_taker;
    struct exits *exits;
    struct pipe_ends pipes;
    struct object_room room;
    uint8_t stack[SLEEPER_STACK_SIZE];
};

static inline void poller_emit(struct poller *poller, struct event event)
{
    event.origin = ORIGIN_PROC;
    event_emit(&poller->sink, &event);
}

/* Something has happened that may be followed by more, and soon. */
static inline void poller_stir(struct poller *poller, uint64_t time)
{
    poller->stirred_at = MAX(poller->stirred_at, time);
}

/* thread.c. With `asks_state`, it checks whether a sleeper has been woken. */
void thread_watch_look(struct poller *poller, struct thread_watch *watch, bool asks_state);
void thread_watch_check_priority(struct poller *poller, struct thread_watch *watch, uint64_t now);
void thread_watch_prolong_stop(struct poller *poller, struct thread_watch *watch, uint64_t now);
void thread_watch_destroy(struct thread_watch *watch);

/* process.c */
void poll_processes(struct poller *poller, uint64_t now);
/* The arguments, each followed by NUL. Empty if they cannot be read. */
GBytes *process_arguments(int32_t pid);
void process_watch_destroy(struct process_watch *watch);

/* quota.c */
void poller_find_own_cgroup(struct poller *poller);
void poll_cgroups(struct poller *poller, uint64_t now);
void process_watch_find_cgroup(struct poller *poller, struct process_watch *watch, uint64_t now);
void shared_cgroup_release(struct shared_cgroup *shared);
