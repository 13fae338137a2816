/* The stages behind the sources: each event is unwound, booked in the ledger, and stored. */
#pragma once

#include "code/binary/store.h"
#include "common/events/queue.h"
#include "record/history/open_intervals.h"
#include "record/ledger/ledger.h"
#include "record/perf/churn.h"
#include "record/poller/poller.h"
#include "record/rings/source.h"

struct pipeline {
    struct event_sink sink;   /* takes events in time order */
    struct event_sink queued; /* takes them in any order, for the next drain */
    struct event_queue *queue;
    struct binary_store *binaries;
    struct unwinder *unwinder;
    struct ledger *ledger;
    struct poller *poller;
    struct runtime_source *runtime;
    struct history history;
    struct scribe *scribe;
    struct open_intervals *intervals;

    enum recording_state state;
    uint64_t paused_at;
    GHashTable *processes;     /* what the pipeline itself keeps of each, by pid */
    const struct event *event; /* the one being accepted */

    struct churn churn;
    /* Both go on during a pause. */
    uint64_t samples[ORIGIN_PROC]; /* by the engine that took them */
    uint64_t running_time;
};

struct pipeline_options {
    struct ledger_options ledger;
    uint64_t interval, buffer_size, span;
    struct runtime_source *runtime;
};

struct pipeline *pipeline_create(const struct pipeline_options *options, uint64_t now);
void pipeline_destroy(struct pipeline *pipeline);

/* Stopping drops the history. Tasks are followed in every state. */
void pipeline_set_state(struct pipeline *pipeline, enum recording_state state, uint64_t now);

void pipeline_note_lateness(struct pipeline *pipeline, uint64_t start, uint64_t end);

/* Stores what is settled by now, which must be a time that has been drained. */
void pipeline_settle(struct pipeline *pipeline, uint64_t now);

/* Stores everything, and gives back the memory that saving does not need. No event may follow. */
void pipeline_finish(struct pipeline *pipeline, uint64_t now);
