/* The tasks themselves: made, found, ended and freed, with an event for each change. */
#pragma once

#include "common/events/task.h"

struct process {
    struct process_info info; /* first, so that the two convert */
    unsigned thread_records;  /* living or not: they point here */

    /* The runtime and the kernel both report an exec, and either may be first. */
    bool awaits_runtime_exec, awaits_kernel_exec;
    bool has_runtime_arguments;
    GBytes *next_arguments;
};

struct thread {
    struct thread_info info; /* first, so that the two convert */
    GList in_process, in_table;
    uint64_t heard_at; /* it cannot end before its latest event */
    char superseded_name[16];
    bool saw_switch; /* switch records arrive for it, though it is being polled */
};

struct tasks {
    struct event_sink next;
    GHashTable *threads, *processes; /* by id: the latest task that had it */
    GQueue living, dead;             /* threads; the dead in the order of their ends */
    unsigned living_processes;
    uint32_t last_serial;
    uint64_t settled_at;
    bool has_perf, switches_are_broken;
};

static inline struct process *process_of(const struct thread *thread)
{
    return (struct process *)thread->info.process;
}

struct thread *table_living_thread(const struct tasks *tasks, int32_t tid);
struct process *table_living_process(const struct tasks *tasks, int32_t pid);

/* Each change carries the time and origin of its cause. */
void table_tell_process(const struct tasks *tasks, const struct process *process,
                        enum task_change change, const struct event *cause);
void table_tell_thread(const struct tasks *tasks, const struct thread *thread,
                       enum task_change change, const struct event *cause);

struct process *table_add_process(struct tasks *tasks, const struct event *start);
struct thread *table_add_thread(struct tasks *tasks, struct process *process,
                                const struct event *start);
/* Its process ends along with the last one. */
void table_end_thread(struct tasks *tasks, struct thread *thread, const struct event *cause);

void table_forget_ended_before(struct tasks *tasks, uint64_t time);
void table_clear(struct tasks *tasks);

void process_set_arguments(struct process *process, const void *bytes, size_t size);
