/* The recurring work of a recording. */
#include "commands/recorder/recording.h"

#include <malloc.h>

#include "common/base/error.h"
#include "common/base/text.h"
#include "read/history_decoder/thread_filter.h"

#define SETTLE_PERIOD (250 * MILLISECOND)
#define LEAST_LATENESS (50 * MILLISECOND)

/* The search for outsiders runs while threads wait for a CPU for this long in each load period. */
#define STARVATION_WORTH_A_SEARCH (25 * MILLISECOND)

/* A thread that --threads leaves out is no reason to save, and its name must not be given as one.
 */
static void tell_triggers(struct recording *recording, const struct event *event)
{
    struct event told = *event;
    if (event->thread && !thread_filter_keeps(recording->thread_filter, event->thread->name ?: "",
                                              event->thread->process->pid))
        told = (struct event){EVENT_THREAD, .change = {TASK_ENDED}, .thread = event->thread};
    triggers_accept(recording->triggers, &told);
}

/* The sources learn from the stages whom to watch, and how. */
static void observe(void *context, const struct event *event)
{
    struct recording *recording = context;
    poller_accept(recording->poller, event);
    runtime_source_accept(recording->runtime, event);
    if (recording->perf)
        perf_source_accept(recording->perf, event);
    if (recording->triggers)
        tell_triggers(recording, event);
    if (event->type == EVENT_SAMPLE && event->sample.snapshot->script_notes_size)
        recording->script_samples += recording->perf != NULL;
    if (event->type == EVENT_SAMPLE)
        recording->samples[event->origin]++;
    else if (event->type == EVENT_STRETCH && event->stretch->activity == ACTIVITY_RUNNING)
        recording->running_time += event->stretch->duration;
}

void recording_open(struct recording *recording)
{
    const struct recorder_options *options = recording->options;
    recording->queue = event_queue_create();
    struct event_sink queued = {event_queue_add, recording->queue};
    struct pipeline_options stages = {
        .ledger = {.grain = MIN(options->interval, POLL_PERIOD),
                   .timer_period = clock_timer_period(options->interval),
                   .has_perf = recording->perf,
                   .perf_misses_kernel =
                       recording->perf && !perf_source_sees_kernel(recording->perf),
                   .has_timer = recording->has_timer || recording->has_script_timer,
                   .no_sampler = recording->perf_refusal && !recording_is_launch(recording)
                                     ? "perf events denied"
                                     : recording->timer_refusal},
        .buffer_size = options->buffer_size,
        .span = options->last,
        .reads_processes = true,
        .finds_scripts = !options->is_native_only,
        .later = queued,
        .keeps_secrets = options->keeps_secrets,
        .follows_files = options->follows_files,
        .samples_allocations = options->allocation_interval,
        .observer = {observe, recording},
    };
    recording->origin = recording->drained_until = clock_now();
    recording->pipeline = pipeline_create(&stages, recording->origin);
    recording->segment_start = recording->origin;
    recording->next_segment = recording->origin + options->delay + options->every;
    recording->thread_filter = thread_filter_parse(options->threads);
    if (options->trigger_count)
        recording->triggers = triggers_create(options->triggers, options->trigger_count);
    recording->poller = poller_create(&queued);
    poller_set_note_taker(recording->poller,
                          (struct note_taker){stacks_take_notes, recording->pipeline->stacks});
    recording->machine = machine_create(&queued);
    if (recording->perf)
        perf_source_use_workers(
            recording->perf, options->workers,
            (struct early_unwinder){stacks_unwind_early, recording->pipeline->stacks});
}

void recording_drain(struct recording *recording)
{
    struct source *sources[] = {event_queue_source(recording->queue),
                                runtime_source_events(recording->runtime),
                                recording->perf ? perf_source_events(recording->perf) : NULL};
    recording->drained_until = clock_now();
    pipeline_advance(recording->pipeline, recording->drained_until);
    sources_merge(sources, recording->perf ? 3 : 2, recording->drained_until,
                  &(struct event_sink){pipeline_accept, recording->pipeline});
}

void recording_catch_up(struct recording *recording)
{
    recording_drain(recording);
    poller_poll(recording->poller, recording->drained_until, true);
    recording_drain(recording);
}

void recording_seal(struct recording *recording)
{
    pipeline_finish(recording->pipeline, recording->drained_until);
    g_clear_pointer(&recording->poller, poller_destroy);
    malloc_trim(0);
}

static void create_journal(struct recording *recording)
{
    g_autofree char *description = g_key_file_to_data(recording->description, NULL, NULL);
    g_autoptr(GError) error = NULL;
    recording->journal = journal_create(recording->journal_path, description, &error);
    if (error)
        say("%s; recording goes on in memory", error->message);
}

void recording_open_journal(struct recording *recording, const char *output)
{
    g_autofree char *path = g_strconcat(output, ".journal", NULL);
    if (journal_is_being_written(path)) {
        say("another recording will be saved as %s too: the first to end becomes %s.old (%%p in "
            "the name keeps them apart)",
            output, output);
        g_free(path);
        path = g_strdup_printf("%s.%d.journal", output, recording->root_pid);
    }
    witness_note_journal(&recording->witness, path);
    recording->journal_path = g_steal_pointer(&path);
    create_journal(recording);
}

void recording_end_segment(struct recording *recording, bool is_saved)
{
    struct history *history = &recording->pipeline->history;
    /* One that has outgrown the buffer may be too large ever to be saved. */
    bool is_given_up = !is_saved && history->size > history->budget / 2;
    if (is_given_up)
        say("the segment that was not saved fills most of the buffer, and is dropped after all");
    else if (!is_saved)
        return;
    recording->segment_start = history->cut_at;
    history_drop_before_cut(history);
    malloc_trim(0); /* or the heap would keep the size of the worst moment so far */
    if (recording->journal_has_failed)
        journal_destroy(g_steal_pointer(&recording->journal), true);
    recording->journal_has_failed = false;
    if (recording->journal_path && !recording->journal)
        create_journal(recording);
}

static void update_journal(struct recording *recording, __typeof__(journal_update) *update)
{
    g_autoptr(GError) error = NULL;
    if (!recording->journal || recording->journal_has_failed ||
        update(recording->journal, &recording->pipeline->history, &error))
        return;
    recording->journal_has_failed = true;
    say("%s; recording goes on in memory", error->message);
}

void recording_update_journal(struct recording *recording)
{
    update_journal(recording, journal_update);
}

char *recording_status_text(const struct recording *recording)
{
    static const char *const states[] = {[RECORDING_STOPPED] = "stopped",
                                         [RECORDING_ACTIVE] = "recording",
                                         [RECORDING_PAUSED] = "paused"};
    struct pipeline *pipeline = recording->pipeline;
    bool is_delayed = recording->starts_at != TIME_NEVER;
    unsigned processes = tasks_living_processes(pipeline->tasks),
             threads = tasks_living_threads(pipeline->tasks);
    g_autofree char *age = text_from_milliseconds(
        (double)(recording->drained_until - recording->origin) / MILLISECOND);
    g_autofree char *size = g_format_size_full(pipeline->history.size, G_FORMAT_SIZE_IEC_UNITS);
    return g_strdup_printf("%s: %s since the start, %u process%s, %u thread%s, %s of history",
                           is_delayed ? "waiting for --delay" : states[pipeline_state(pipeline)],
                           age, processes, processes == 1 ? "" : "es", threads,
                           threads == 1 ? "" : "s", size);
}

static bool is_recorded(void *tasks, int32_t pid)
{
    return tasks_process(tasks, pid);
}

static void poll_machine(struct recording *recording, uint64_t now)
{
    struct ledger *ledger = recording->pipeline->ledger;
    machine_poll_load(recording->machine, now);
    machine_poll_outsiders(recording->machine, now,
                           ledger_recent_starvation(ledger, now) >= STARVATION_WORTH_A_SEARCH,
                           is_recorded, recording->pipeline->tasks);
}

/*
 * The readings of the round that began at `now` correct the time that is about to be settled. What
 * has passed since has none yet, and may be long: a recorder is throttled along with its program.
 */
static void settle(struct recording *recording, uint64_t now)
{
    recording_drain(recording);
    pipeline_settle(recording->pipeline, now);
    update_journal(recording, journal_update_soon);
    if (status_line_is_wanted(&recording->status, now - recording->origin)) {
        g_autofree char *text = recording_status_text(recording);
        status_line_draw(&recording->status, text);
    }
}

void recording_do_rounds(struct recording *recording)
{
    uint64_t now = recording->drained_until;
    if (now < recording->next_poll)
        return;
    poller_poll(recording->poller, now, false);
    /* A recorder that shares the program's quota is held up along with it. */
    bool is_late = now > recording->next_poll + LEAST_LATENESS;
    if (is_late && !poller_was_throttled(recording->poller, recording->next_poll))
        pipeline_accept(recording->pipeline, &(struct event){EVENT_LATE, ORIGIN_RECORDER, now,
                                                             .since = recording->next_poll});
    recording->next_poll = now + poller_pause(recording->poller, now);

    if (recording->perf)
        perf_source_adjust(recording->perf, now);
    if (now >= recording->next_load) {
        poll_machine(recording, now);
        recording->next_load = now + LOAD_PERIOD;
    }
    if (now >= recording->next_settle) {
        settle(recording, now);
        recording->next_settle = now + SETTLE_PERIOD;
    } else if (recording->journal && journal_is_behind(recording->journal)) {
        update_journal(recording, journal_update_soon);
    }
}
