/* The stages behind the sources, chained. It needs no live process, so any stream can drive it. */
#pragma once

#include "code/binary/store.h"
#include "record/history/history.h"
#include "record/ledger/ledger.h"
#include "record/stacks/stacks.h"
#include "record/tasks/tasks.h"

struct pipeline_options {
    struct ledger_options ledger;
    uint64_t buffer_size, span;
    bool reads_processes;    /* the events are of processes that are running now */
    bool finds_scripts;      /* needs reads_processes */
    struct event_sink later; /* with that: takes events that are to be accepted in a while */
    bool keeps_secrets;
    bool samples_allocations, follows_files;
    struct event_sink observer; /* gets each event after the last stage */
};

struct pipeline {
    struct history history;
    struct binary_store *binaries;
    uint64_t settled_at;
    bool reads_processes;

    /* In the order in which events pass them. */
    struct tasks *tasks;
    struct stacks *stacks;
    struct wakes *wakes;
    struct counters *counters;
    struct ledger *ledger;
    struct heaps *heaps; /* NULL unless allocations are sampled */
    struct files *files; /* NULL unless files are followed */
    struct archive *archive;
};

struct pipeline *pipeline_create(const struct pipeline_options *options, uint64_t now);
void pipeline_destroy(struct pipeline *pipeline);

/* Events come in time order, and none may be later than the last time given to advance. */
void pipeline_advance(struct pipeline *pipeline, uint64_t now);
void pipeline_accept(void *pipeline, const struct event *event);

/* Stopping drops the history. Tasks are followed in every state. */
void pipeline_set_state(struct pipeline *pipeline, enum recording_state state, uint64_t now);

/* Stores what is settled by now. Every event up to then must have been accepted. */
void pipeline_settle(struct pipeline *pipeline, uint64_t now);

/* Makes what follows independent of the history up to now, which a copy is saving. */
void pipeline_cut(struct pipeline *pipeline, uint64_t now);

/* Stores everything, and frees the stages. Only the history and the binaries are left. */
void pipeline_finish(struct pipeline *pipeline, uint64_t now);

enum recording_state pipeline_state(const struct pipeline *pipeline);
