/*
 * A build, of any build system: a dispatcher starts jobs as slots and their inputs allow. That a
 * job began when another ended shows a dependency only if a slot had been free before.
 */
#pragma once

#include "read/path/graph.h"

struct job {
    uint32_t thread;     /* the main one of its process */
    uint32_t ender;      /* the thread with which it ends */
    uint32_t worker;     /* the process in it that took longest by itself */
    uint32_t dispatcher; /* an index into the build's */
    double start, end;
    double ordered_at; /* since when the dispatcher had been busy starting it */
    /* What it waited for beside a free slot: this thread at this time. Or PROFILE_NONE. */
    uint32_t trigger;
    double trigger_time;
    bool waited_for_slot; /* as far as is known, for nothing else */
    bool takes_slot;      /* unless it has a dispatcher in it */
    /* Of its dispatcher's jobs in the order of their ends, so many may have been its inputs. */
    uint32_t possible_inputs;
};

/* A job read what another wrote. */
struct job_input {
    uint32_t job, input;
};

struct dispatcher {
    uint32_t process, thread; /* the thread that started its first job */
    double start, end;        /* from that to the end of its last */
    GArray *by_end;           /* its jobs' indexes */
};

typedef struct build {
    GArray *jobs; /* by start */
    GArray *dispatchers, *inputs;
    uint32_t *job_of;        /* by process: the innermost job that it is part of */
    uint32_t *dispatcher_of; /* by process */
    unsigned slots;
    bool is_evident; /* and not just a process with children */
} Build;

/* The likeliest build; NULL if no process has two children. */
struct build *build_find(const struct graph *graph);
void build_destroy(struct build *build);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Build, build_destroy)

#define build_job_at(build, index) (&g_array_index((build)->jobs, struct job, index))
#define build_dispatcher_at(build, index) \
    (&g_array_index((build)->dispatchers, struct dispatcher, index))

/* Of the jobs that had a slot when this one's turn came, the longest; or NULL. */
const struct job *build_slot_holder(const struct build *build, const struct job *job);
