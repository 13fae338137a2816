/*
 * The tasks of a recording and the time of each: events in, stretches out. Pure logic, with no
 * clock and no system call of its own.
 */
#pragma once

#include "common/events/stretch.h"
#include "common/events/task.h"

/* A process starts before its first thread and ends after its last. */
struct ledger_observer {
    void (*process)(void *context, struct process_info *process, enum task_change change);
    void (*thread)(void *context, struct thread_info *thread, enum task_change change);
    void (*stretch)(void *context, struct thread_info *thread, const struct stretch *stretch);
    /* A wait that has not ended: its stretch will follow when it does. */
    void (*ongoing)(void *context, struct thread_info *thread, const struct stretch *stretch);
    void *context;
};

struct ledger_options {
    uint64_t grain; /* pieces of time shorter than this are booked together */
    bool has_perf, perf_misses_kernel;
    bool has_timer; /* the runtime is meant to enter every process and sample it */
};

struct ledger *ledger_create(const struct ledger_options *options,
                             const struct ledger_observer *observer);
void ledger_destroy(struct ledger *ledger);

/*
 * Takes any event in time order, and ignores those that are not its business. A sample or a wait
 * comes with its unwound stack or NULL, and the ledger takes over the reference.
 */
void ledger_accept(struct ledger *ledger, const struct event *event, struct stack *stack);

/* The arguments of the exec that this process is about to make. */
void ledger_expect_exec(struct ledger *ledger, int32_t pid,
                        const struct event_arguments *arguments);

/*
 * Emits the stretches that later events can no longer change, and forgets long-dead tasks. Returns
 * the time up to which that is.
 */
uint64_t ledger_settle(struct ledger *ledger, uint64_t now);

/* Reports every living task again, with its ongoing wait. */
void ledger_restate(struct ledger *ledger);

/* Emits everything up to `now`. Nothing more may be accepted. */
void ledger_finish(struct ledger *ledger, uint64_t now);

/* Living, or ended within the last second or so; otherwise NULL. */
struct thread_info *ledger_thread(const struct ledger *ledger, int32_t tid);
struct process_info *ledger_process(const struct ledger *ledger, int32_t pid);

unsigned ledger_living_processes(const struct ledger *ledger);
unsigned ledger_living_threads(const struct ledger *ledger);

/* The time that living threads have spent waiting for a CPU since the previous call. */
uint64_t ledger_recent_starvation(struct ledger *ledger, uint64_t now);

/* The running time of a thread so far. */
uint64_t ledger_run_time(const struct thread_info *thread);
