/* The ledger's own view of tasks, shared by its files. */
#pragma once

#include "record/ledger/account.h"
#include "record/ledger/ledger.h"

struct process {
    struct process_info info; /* first, so that the two convert */
    GQueue threads;           /* the living ones */
    unsigned thread_records;  /* living or not: they point here */
    char *unsampled;          /* why the timer cannot sample this image */

    /* The runtime and the kernel both report an exec, and either may be first. */
    bool awaits_runtime_exec, awaits_kernel_exec;
    bool has_runtime_arguments;
    GBytes *next_arguments;
};

struct thread {
    struct thread_info info; /* first, so that the two convert */
    struct account account;
    GList in_process, in_ledger;
    bool is_settled; /* dead, and all its time is out */
    bool saw_switch; /* switch records arrive for it, though it is being polled */
    bool has_told_ongoing;
    uint64_t told_since; /* the start of the ongoing wait last reported */
    uint64_t starved_seen;
};

struct ledger {
    struct ledger_options options;
    struct ledger_observer observer;
    GHashTable *threads, *processes; /* by id: the latest task that had it */
    GQueue living, dead;             /* threads; the dead in the order of their ends */
    unsigned living_processes;
    uint32_t last_serial;
    bool switches_are_broken;
    uint64_t lost_from, lost_to;
};

struct thread *tasks_living_thread(const struct ledger *ledger, int32_t tid);
struct process *tasks_living_process(const struct ledger *ledger, int32_t pid);

/* Takes the events about births, deaths, names, images and priorities. */
void tasks_accept(struct ledger *ledger, const struct event *event);

/* Frees a thread, and its process along with the last one. */
void tasks_release(struct ledger *ledger, struct thread *thread);
