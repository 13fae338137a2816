#include "commands/recorder/pipeline.h"

#include <unistd.h>

#include "common/base/clock.h"
#include "common/secrets/secrets.h"
#include "record/counters/counters.h"
#include "record/files/files.h"
#include "record/heaps/heaps.h"
#include "record/history/archive.h"
#include "record/tasks/titles.h"
#include "record/wakes/wakes.h"

/* A stack may be captured long before a marker shows it, so binaries are not closed at once. */
#define BINARY_GRACE SECOND

static const struct module_identity *describe_module(void *binaries, uint32_t module)
{
    return binary_store_identity(binaries, module);
}

/* Of the environment, only the secrets in it are kept, and only in memory. */
static void learn_environment(struct secrets *secrets, int32_t pid)
{
    char path[32];
    g_autofree char *variables = NULL;
    size_t size = 0;
    g_snprintf(path, sizeof path, "/proc/%d/environ", pid);
    if (secrets)
        g_file_get_contents(path, &variables, &size, NULL);
    for (size_t at = 0; variables && at < size; at += strlen(variables + at) + 1)
        secrets_learn_variable(secrets, variables + at);
}

static void accept_for_archive(void *context, const struct event *event)
{
    struct pipeline *pipeline = context;
    if (event->type == EVENT_PROCESS && pipeline->reads_processes &&
        (event->change.kind == TASK_EXECED ||
         (event->change.kind == TASK_STARTED &&
          (event->origin == ORIGIN_PROC || event->process->existed))))
        learn_environment(pipeline->history.secrets, event->pid);
    archive_accept(pipeline->archive, event);
}

struct pipeline *pipeline_create(const struct pipeline_options *options, uint64_t now)
{
    struct pipeline *pipeline = g_new0(struct pipeline, 1);
    history_init(&pipeline->history, options->buffer_size, options->span, now);
    pipeline->history.secrets = options->keeps_secrets ? NULL : secrets_create();
    pipeline->binaries = binary_store_create();
    pipeline->reads_processes = options->reads_processes;
    if (options->reads_processes) /* which a command inherits */
        learn_environment(pipeline->history.secrets, getpid());

    struct event_sink next = options->observer;
    pipeline->archive =
        archive_create(&pipeline->history, describe_module, pipeline->binaries, next);
    next = (struct event_sink){accept_for_archive, pipeline};
    if (options->follows_files) {
        pipeline->files = files_create(next);
        next = (struct event_sink){files_accept, pipeline->files};
    }
    if (options->samples_allocations) {
        pipeline->heaps =
            heaps_create(history_restating_limit(&pipeline->history, SHARE_MEMORY), next);
        next = (struct event_sink){heaps_accept, pipeline->heaps};
    }
    pipeline->ledger = ledger_create(&options->ledger, next);
    next = (struct event_sink){ledger_accept, pipeline->ledger};
    pipeline->counters =
        counters_create(history_restating_limit(&pipeline->history, SHARE_COUNTERS), next);
    next = (struct event_sink){counters_accept, pipeline->counters};
    pipeline->wakes = wakes_create(options->reads_processes, next);
    next = (struct event_sink){wakes_accept, pipeline->wakes};
    pipeline->stacks = stacks_create(pipeline->binaries, options->reads_processes, next);
    if (options->finds_scripts)
        stacks_find_scripts(pipeline->stacks, options->later);
    next = (struct event_sink){stacks_accept, pipeline->stacks};
    pipeline->tasks = tasks_create(options->ledger.has_perf, next);
    return pipeline;
}

/* The stacks stage stays, since it keeps open the binaries that saving will read. */
static void release_live_stages(struct pipeline *pipeline)
{
    g_clear_pointer(&pipeline->archive, archive_destroy);
    g_clear_pointer(&pipeline->files, files_destroy);
    g_clear_pointer(&pipeline->heaps, heaps_destroy);
    g_clear_pointer(&pipeline->ledger, ledger_destroy);
    g_clear_pointer(&pipeline->counters, counters_destroy);
    g_clear_pointer(&pipeline->wakes, wakes_destroy);
    g_clear_pointer(&pipeline->tasks, tasks_destroy);
}

void pipeline_destroy(struct pipeline *pipeline)
{
    release_live_stages(pipeline);
    stacks_destroy(pipeline->stacks);
    binary_store_destroy(pipeline->binaries);
    secrets_destroy(pipeline->history.secrets);
    history_deinit(&pipeline->history);
    g_free(pipeline);
}

void pipeline_advance(struct pipeline *pipeline, uint64_t now)
{
    history_advance(&pipeline->history, now);
    binary_store_let_go(pipeline->binaries, now);
}

void pipeline_accept(void *context, const struct event *event)
{
    struct pipeline *pipeline = context;
    /* A new process does not yet know of a pause, and the stages would hold on to these. */
    bool is_kept_for_later =
        event->type == EVENT_FILE_USE ||
        (event->type == EVENT_ALLOCATION && (event->allocation.kind == ALLOCATION_MADE ||
                                             event->allocation.kind == ALLOCATION_MAPPED));
    if (!is_kept_for_later || pipeline_state(pipeline) != RECORDING_PAUSED)
        tasks_accept(pipeline->tasks, event);
}

static void announce(struct pipeline *pipeline, enum event_type type, uint64_t now)
{
    pipeline_accept(pipeline, &(struct event){type, ORIGIN_RECORDER, now});
}

static void restate(struct pipeline *pipeline, bool restates_all, uint64_t now)
{
    for (enum history_share share = 0; share < SHARE_COUNT; share++) {
        if (restates_all || archive_needs_restating(pipeline->archive, share))
            pipeline_accept(pipeline,
                            &(struct event){EVENT_RESTATE, ORIGIN_RECORDER, now, .share = share});
    }
}

void pipeline_set_state(struct pipeline *pipeline, enum recording_state state, uint64_t now)
{
    pipeline_accept(pipeline, &(struct event){EVENT_STATE, ORIGIN_RECORDER, now, .state = state});
    restate(pipeline, false, now);
}

void pipeline_settle(struct pipeline *pipeline, uint64_t now)
{
    if (pipeline->reads_processes)
        titles_read(pipeline->tasks, pipeline->settled_at, now);
    pipeline->settled_at = now;
    announce(pipeline, EVENT_SETTLE, now);
    restate(pipeline, false, now);
    bool is_stopped = pipeline_state(pipeline) == RECORDING_STOPPED;
    binary_store_release_unused(
        pipeline->binaries, excess(is_stopped ? now : pipeline->history.whole_from, BINARY_GRACE));
}

void pipeline_cut(struct pipeline *pipeline, uint64_t now)
{
    history_cut(&pipeline->history);
    stacks_begin_segment(pipeline->stacks);
    restate(pipeline, true, now);
}

void pipeline_finish(struct pipeline *pipeline, uint64_t now)
{
    restate(pipeline, true, now);
    announce(pipeline, EVENT_FINISH, now);
    release_live_stages(pipeline);
}

enum recording_state pipeline_state(const struct pipeline *pipeline)
{
    return archive_state(pipeline->archive);
}
