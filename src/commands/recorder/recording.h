/* One recording, shared by the recorder's files. */
#pragma once

#include <signal.h>

#include "commands/recorder/aftercare.h"
#include "commands/recorder/options.h"
#include "commands/recorder/pipeline.h"
#include "commands/recorder/service.h"
#include "commands/recorder/status_line.h"
#include "commands/recorder/witness.h"
#include "common/events/queue.h"
#include "record/control/requests.h"
#include "record/history/journal.h"
#include "record/perf/source.h"
#include "record/poller/machine.h"
#include "record/poller/poller.h"
#include "record/rings/source.h"

#define LOAD_PERIOD (100 * MILLISECOND)

#define NOBODY (-1) /* in the place of a connection */

/* The recorder as the command's parent. */
struct parenthood {
    int32_t command; /* 0 if there is none, or it has been reaped */
    int wait_status;
    int stop_signal; /* 0 while the command is not stopped */
    bool has_no_children;
    uint64_t suspension_asked_at;
};

struct saver {
    int32_t pid;    /* 0 while no save is under way */
    int connection; /* of whoever waits for the file */
    bool is_own;    /* it saves under the recording's own name */
    bool is_final;
};

struct recording {
    enum {
        PHASE_OVER, /* or not begun */
        PHASE_RECORDING,
        PHASE_ENDING, /* the saves that were asked for are made, before the final one */
    } phase;
    const struct recorder_options *options;
    int32_t root_pid; /* the command, or the first of `attached` */
    GArray *attached; /* the pids of the processes that were asked for */
    uint64_t origin;  /* when it began */
    GKeyFile *description;

    struct perf_source *perf; /* NULL if perf events are not used */
    char *perf_refusal;       /* why, unless that was the user's choice */
    struct runtime_source *runtime;
    bool has_timer;
    bool has_script_timer;     /* only in processes whose script frames must be taken inside */
    const char *timer_refusal; /* why not, where perf events do not make up for it */
    const char *obstacle;      /* why the runtime cannot enter the command */
    struct event_queue *queue; /* for the events that come out of order */
    struct poller *poller;
    struct machine *machine;
    struct pipeline *pipeline;                   /* NULL once it is saved */
    uint64_t samples[ORIGIN_PROC], running_time; /* by engine, and in all, pauses included */
    uint64_t script_samples; /* of the timer's: those that stand in for perf's */
    struct journal *journal;
    char *journal_path;
    bool journal_has_failed;
    struct status_line status;

    uint64_t drained_until;
    uint64_t next_poll, next_load, next_settle;
    uint64_t starts_at, ends_at; /* by the options; TIME_NEVER for neither */
    bool should_end;

    int signals; /* a signalfd */
    uint64_t signals_read_at;
    unsigned end_requests; /* the second one ends the recording, whatever the program does */
    bool was_asked_to_end;
    struct witness witness;
    struct parenthood parent;
    struct service service;

    struct listener requests;
    struct saver saver;
    GQueue waiting_saves; /* of struct control_request */
    unsigned save_number; /* of the latest under the recording's own name */
    unsigned saved_count; /* how many of those were written */
    bool has_failed;      /* the final save */
    uint64_t segment_start, next_segment;
    struct triggers *triggers; /* NULL if there are none */
    GStrv thread_filter;
    char *trigger_cause; /* of the save that is to come at trigger_due, or NULL */
    uint64_t trigger_due, triggers_rest_until;
    struct aftercare aftercare;
    int exit_connection; /* of the library that waits for the final file */
};

static inline bool recording_is_launch(const struct recording *recording)
{
    return recording->options->command;
}

static inline bool recording_is_for_library(const struct recording *recording)
{
    return recording->options->library_socket >= 0;
}

/* Makes the poller and the pipeline, and joins them to the engines. */
void recording_open(struct recording *recording);

/* Passes on every event up to now. */
void recording_drain(struct recording *recording);

/* Looks at every thread, and drains: after this, the pipeline can be finished. */
void recording_catch_up(struct recording *recording);

/* Finishes the pipeline, and gives back the memory that saving does not need. */
void recording_seal(struct recording *recording);

/* Whatever is due by now: polling, settling, the journal and the status line. */
void recording_do_rounds(struct recording *recording);

/* Beside the output. If that fails, it says so, and the recording goes on. */
void recording_open_journal(struct recording *recording, const char *output);
void recording_update_journal(struct recording *recording);

/* After the save of what came before the pipeline's cut. If it failed, the segment goes on. */
void recording_end_segment(struct recording *recording, bool is_saved);

/* "recording for 3.20 s: 4 processes, 9 threads, 1.2 MiB of history". Newly allocated. */
char *recording_status_text(const struct recording *recording);
