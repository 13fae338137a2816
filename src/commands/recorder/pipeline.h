/* The stages behind the sources, chained. It needs no live process, so any stream can drive it. */
#pragma once

#include "code/binary/store.h"
#include "record/history/history.h"
#include "record/ledger/ledger.h"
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

struct note_taker pipeline_note_taker(struct pipeline *pipeline);
struct early_unwinder pipeline_early_unwinder(struct pipeline *pipeline);
/* Sentences on the script frames that are missing. The list ends in NULL. */
const char *const *pipeline_script_notices(const struct pipeline *pipeline);

struct history *pipeline_history(struct pipeline *pipeline);
struct binary_store *pipeline_binaries(const struct pipeline *pipeline);
enum recording_state pipeline_state(const struct pipeline *pipeline);
const struct tasks *pipeline_tasks(const struct pipeline *pipeline);
struct ledger *pipeline_ledger(const struct pipeline *pipeline);
