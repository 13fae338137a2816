#include "commands/recorder/pipeline.h"

#include <malloc.h>

#include "code/unwind/unwinder.h"
#include "record/proc/maps.h"

#define SHORTEST_REFRESH_GAP (POLL_PERIOD / 2)
#define LONGEST_REFRESH_GAP (2 * SECOND)

/* A stack may be captured long before a marker shows it, so binaries are not closed at once. */
#define BINARY_GRACE SECOND

struct counter {
    enum history_share share;
    enum counter_unit unit;
    double level;
};

struct process_notes {
    struct process_info *info;
    uint64_t refreshed_at, refresh_gap; /* of its mappings */
    GHashTable *counters;               /* by name; NULL until there is one */
};

static void process_notes_destroy(void *data)
{
    struct process_notes *notes = data;
    g_clear_pointer(&notes->counters, g_hash_table_unref);
    g_free(notes);
}

static struct process_notes *notes_of(const struct pipeline *pipeline, int32_t pid)
{
    return g_hash_table_lookup(pipeline->processes, GINT_TO_POINTER(pid));
}

static bool stores(const struct pipeline *pipeline)
{
    return pipeline->state != RECORDING_STOPPED;
}

static void on_process(void *context, struct process_info *process, enum task_change change)
{
    struct pipeline *pipeline = context;
    const struct event *cause = pipeline->event;
    if (change == TASK_STARTED) {
        g_hash_table_insert(
            pipeline->processes, GINT_TO_POINTER(process->pid),
            g_memdup2(&(struct process_notes){process}, sizeof(struct process_notes)));
        if (cause->origin != ORIGIN_PROC && !process->existed)
            unwinder_fork(pipeline->unwinder, process->parent_pid, process->pid);
    } else if (change == TASK_EXECED) {
        unwinder_forget(pipeline->unwinder, process->pid, cause->time);
        *notes_of(pipeline, process->pid) =
            (struct process_notes){process, .counters = notes_of(pipeline, process->pid)->counters};
    } else if (change == TASK_ENDED) {
        unwinder_forget(pipeline->unwinder, process->pid, cause->time);
        runtime_source_forget(pipeline->runtime, process->pid, cause->time);
        g_hash_table_remove(pipeline->processes, GINT_TO_POINTER(process->pid));
    }
    poller_process_changed(pipeline->poller, process, change);
    if (stores(pipeline))
        scribe_process(pipeline->scribe, process);
}

static void on_thread(void *context, struct thread_info *thread, enum task_change change)
{
    struct pipeline *pipeline = context;
    poller_thread_changed(pipeline->poller, thread, change);
    if (change == TASK_ENDED) {
        churn_note_end(&pipeline->churn, ledger_run_time(thread));
        open_intervals_end_thread(pipeline->intervals, thread);
    }
    if (stores(pipeline))
        scribe_thread(pipeline->scribe, thread);
}

static void on_stretch(void *context, struct thread_info *thread, const struct stretch *stretch)
{
    struct pipeline *pipeline = context;
    bool is_in_pause = pipeline->state == RECORDING_PAUSED && stretch->start >= pipeline->paused_at;
    if (stretch->activity == ACTIVITY_RUNNING)
        pipeline->running_time += stretch->duration;
    if (stores(pipeline) && !is_in_pause)
        scribe_stretch(pipeline->scribe, thread, stretch);
}

static void on_ongoing(void *context, struct thread_info *thread, const struct stretch *stretch)
{
    struct pipeline *pipeline = context;
    if (stores(pipeline))
        scribe_ongoing(pipeline->scribe, thread, stretch);
}

static void accept_mapping(void *context, const struct event *event)
{
    struct pipeline *pipeline = context;
    if (!notes_of(pipeline, event->pid))
        return;
    if (event->type == EVENT_MAP)
        unwinder_map(pipeline->unwinder, event->pid, event->time, &event->mapping);
    else
        unwinder_unmap(pipeline->unwinder, event->pid, event->time, event->mapping.start,
                       event->mapping.end);
}

/* Mappings that no record has told of are read from /proc when a stack first runs into one. */
static struct stack *unwind(struct pipeline *pipeline, const struct event *event,
                            const struct snapshot *snapshot)
{
    struct process_notes *notes = notes_of(pipeline, event->pid);
    if (!snapshot || !notes)
        return NULL;
    bool left_known_code = false;
    struct stack *stack =
        unwinder_unwind(pipeline->unwinder, event->pid, snapshot, &left_known_code);
    /* One look may stand for a sleep of any length, so it deserves more trouble than a sample. */
    uint64_t gap = event->type == EVENT_WAIT ? SHORTEST_REFRESH_GAP : notes->refresh_gap;
    if (!left_known_code || event->time < notes->refreshed_at + gap)
        return stack;

    stack_unref(stack);
    maps_emit(event->pid, event->tid, event->time, &(struct event_sink){accept_mapping, pipeline});
    left_known_code = false;
    stack = unwinder_unwind(pipeline->unwinder, event->pid, snapshot, &left_known_code);
    notes->refreshed_at = event->time;
    notes->refresh_gap =
        left_known_code ? CLAMP(2 * notes->refresh_gap, SHORTEST_REFRESH_GAP, LONGEST_REFRESH_GAP)
                        : 0;
    return stack;
}

static void accept_sample(struct pipeline *pipeline, const struct event *event)
{
    if (event->origin == ORIGIN_PERF)
        churn_note_sample(&pipeline->churn, event->sample.period);
    else
        poller_notice(pipeline->poller, event->tid);
    pipeline->samples[event->origin]++;
    if (pipeline->state != RECORDING_ACTIVE)
        return;
    struct stack *stack = unwind(pipeline, event, event->sample.snapshot);
    if (event->origin == ORIGIN_PERF && stack && stack->truncated)
        poller_fill_stack(pipeline->poller, event->tid, event->sample.snapshot);
    /* One engine has caught the other at work, and has none of the program's stack to show. */
    if (stack && stack->in_sampler)
        stack_unref(stack);
    else
        ledger_accept(pipeline->ledger, event, stack);
}

static void accept_marker(struct pipeline *pipeline, const struct event *event)
{
    const struct marker *marker = event->marker;
    poller_stir(pipeline->poller, event->time); /* a ring of markers wakes nobody when it fills */
    struct thread_info *thread =
        marker->target_tid ? ledger_thread(pipeline->ledger, marker->target_tid) : NULL;
    if (!thread)
        thread = ledger_thread(pipeline->ledger, event->tid);
    if (!thread) /* born and gone between two looks, unseen by any engine */
        thread = ledger_thread(pipeline->ledger, event->pid);
    if (!thread) {
        scribe_trouble(pipeline->scribe, LOSS_MARKERS, event->time, event->time, 1);
        return;
    }
    struct stack *stack = unwind(pipeline, event, marker->stack);
    open_intervals_note(pipeline->intervals, thread, marker, stack);
    scribe_marker(pipeline->scribe, thread, marker, stack);
    stack_unref(stack);
}

static void accept_counter(struct pipeline *pipeline, const struct event *event)
{
    const struct counter_change *change = &event->counter;
    struct process_notes *notes = notes_of(pipeline, event->pid);
    double level = change->value;
    enum history_share share = event->origin == ORIGIN_RUNTIME ? SHARE_COUNTERS : SHARE_TIME;
    if (event->pid && !notes)
        return;
    if (event->origin == ORIGIN_RUNTIME)
        poller_stir(pipeline->poller, event->time);
    if (notes) {
        if (!notes->counters)
            notes->counters = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
        struct counter *counter = g_hash_table_lookup(notes->counters, change->name);
        if (!counter)
            g_hash_table_insert(notes->counters, g_strdup(change->name),
                                counter = g_new0(struct counter, 1));
        level += change->is_absolute ? 0 : counter->level;
        *counter = (struct counter){share, change->unit, level};
    }
    if (pipeline->state == RECORDING_ACTIVE ||
        (event->origin == ORIGIN_RUNTIME && stores(pipeline))) {
        scribe_counter(pipeline->scribe, share, notes ? notes->info : NULL, change->name,
                       change->unit, event->time, level);
        history_count(&pipeline->history, share);
    }
}

/* The events that go to the history as they are. */
static void store_event(struct pipeline *pipeline, const struct event *event)
{
    if (event->type == EVENT_MARKER)
        accept_marker(pipeline, event);
    else if (event->type == EVENT_CPU_LOAD)
        scribe_cpu_load(pipeline->scribe, event);
    else if (event->type == EVENT_OUTSIDER)
        scribe_outsider(pipeline->scribe, event);
    else if (event->type == EVENT_LOST)
        scribe_trouble(pipeline->scribe, event->lost.kind, event->lost.since, event->time,
                       event->lost.count);
}

static void accept_event(void *context, const struct event *event)
{
    struct pipeline *pipeline = context;
    pipeline->event = event;
    switch (event->type) {
    case EVENT_SAMPLE:
        accept_sample(pipeline, event);
        break;
    case EVENT_SWITCH:
        if (event->context_switch.kind == SWITCH_IN)
            poller_notice(pipeline->poller, event->tid);
        ledger_accept(pipeline->ledger, event, NULL);
        break;
    case EVENT_WAIT:
        ledger_accept(pipeline->ledger, event, unwind(pipeline, event, event->wait.snapshot));
        break;
    case EVENT_MAP:
    case EVENT_UNMAP:
        accept_mapping(pipeline, event);
        break;
    case EVENT_COUNTER:
        accept_counter(pipeline, event);
        break;
    default:
        if (event->type == EVENT_SWITCHES_WHOLE || event->type == EVENT_SWITCHES_BREAK) {
            poller_notice_all(pipeline->poller);
            poller_discovery(pipeline->poller)->wants_scan = true;
        }
        if (stores(pipeline))
            store_event(pipeline, event);
        ledger_accept(pipeline->ledger, event, NULL);
    }
}

static void enqueue(void *queue, const struct event *event)
{
    event_queue_add(queue, event);
}

static const struct module_identity *describe_module(void *binaries, uint32_t module)
{
    return binary_store_identity(binaries, module);
}

struct pipeline *pipeline_create(const struct pipeline_options *options, uint64_t now)
{
    struct pipeline *pipeline = g_new(struct pipeline, 1);
    *pipeline = (struct pipeline){
        .sink = {accept_event, pipeline},
        .queue = event_queue_create(),
        .binaries = binary_store_create(),
        .ledger = ledger_create(
            &options->ledger,
            &(struct ledger_observer){on_process, on_thread, on_stretch, on_ongoing, pipeline}),
        .runtime = options->runtime,
        .state = RECORDING_ACTIVE,
        .processes = g_hash_table_new_full(NULL, NULL, NULL, process_notes_destroy),
        .churn = {options->interval, now},
    };
    pipeline->queued = (struct event_sink){enqueue, pipeline->queue};
    pipeline->unwinder = unwinder_create(pipeline->binaries);
    pipeline->poller = poller_create(&pipeline->queued);
    history_init(&pipeline->history, options->buffer_size, options->span, now);
    pipeline->scribe = scribe_create(&pipeline->history, describe_module, pipeline->binaries);
    pipeline->intervals = open_intervals_create(pipeline->scribe, &pipeline->history);
    return pipeline;
}

static void release_live_state(struct pipeline *pipeline)
{
    g_clear_pointer(&pipeline->poller, poller_destroy);
    g_clear_pointer(&pipeline->ledger, ledger_destroy);
    g_clear_pointer(&pipeline->intervals, open_intervals_destroy);
    g_clear_pointer(&pipeline->scribe, scribe_destroy);
    g_clear_pointer(&pipeline->queue, event_queue_destroy);
}

void pipeline_destroy(struct pipeline *pipeline)
{
    release_live_state(pipeline);
    history_deinit(&pipeline->history);
    unwinder_destroy(pipeline->unwinder);
    binary_store_destroy(pipeline->binaries);
    g_hash_table_unref(pipeline->processes);
    g_free(pipeline);
}

static void restate_counters(struct pipeline *pipeline, const struct process_notes *notes,
                             enum history_share share, uint64_t now)
{
    GHashTableIter counters;
    g_hash_table_iter_init(&counters, notes->counters);
    const struct counter *counter;
    for (const char *name; g_hash_table_iter_next(&counters, (void **)&name, (void **)&counter);) {
        if (counter->share == share)
            scribe_counter(pipeline->scribe, share, notes->info, name, counter->unit, now,
                           counter->level);
    }
}

/* Writes again whatever is still true, before the chunk that first said it is dropped. */
static void restate_share(struct pipeline *pipeline, enum history_share share, uint64_t now)
{
    if (share == SHARE_TIME)
        ledger_restate(pipeline->ledger);
    if (share == SHARE_MARKERS)
        open_intervals_restate(pipeline->intervals);
    GHashTableIter processes;
    g_hash_table_iter_init(&processes, pipeline->processes);
    for (const struct process_notes *notes;
         g_hash_table_iter_next(&processes, NULL, (void **)&notes);) {
        if (notes->counters)
            restate_counters(pipeline, notes, share, now);
    }
    if (share == SHARE_TIME && pipeline->state == RECORDING_PAUSED)
        scribe_pause(pipeline->scribe, pipeline->paused_at, TIME_NEVER);
    history_note_restated(&pipeline->history, share);
}

static void restate(struct pipeline *pipeline, uint64_t now)
{
    for (enum history_share share = 0; share < SHARE_COUNT; share++)
        restate_share(pipeline, share, now);
}

void pipeline_set_state(struct pipeline *pipeline, enum recording_state state, uint64_t now)
{
    enum recording_state before = pipeline->state;
    if (state == before)
        return;
    pipeline->state = state;
    history_advance(&pipeline->history, now);
    if (before == RECORDING_PAUSED || state == RECORDING_PAUSED)
        history_set_paused(&pipeline->history, state == RECORDING_PAUSED);
    if (before == RECORDING_PAUSED)
        scribe_pause(pipeline->scribe, pipeline->paused_at, now);
    if (before == RECORDING_STOPPED || state == RECORDING_STOPPED) {
        open_intervals_clear(pipeline->intervals);
        history_clear(&pipeline->history);
    }
    if (state == RECORDING_PAUSED)
        scribe_pause(pipeline->scribe, pipeline->paused_at = now, TIME_NEVER);
    if (before == RECORDING_STOPPED)
        restate(pipeline, now);
    runtime_source_set_state(pipeline->runtime, state);
}

void pipeline_note_lateness(struct pipeline *pipeline, uint64_t start, uint64_t end)
{
    if (pipeline->state == RECORDING_ACTIVE)
        scribe_trouble(pipeline->scribe, TROUBLE_LATE, start, end, 0);
}

void pipeline_settle(struct pipeline *pipeline, uint64_t now)
{
    const struct history *history = &pipeline->history;
    uint64_t settled = ledger_settle(pipeline->ledger, now);
    binary_store_release_unused(pipeline->binaries,
                                excess(stores(pipeline) ? history->whole_from : now, BINARY_GRACE));
    if (!stores(pipeline))
        return;
    for (enum history_share share = 0; share < SHARE_COUNT; share++) {
        if (history_needs_restating(history, share))
            restate_share(pipeline, share, now);
    }
    scribe_clock(pipeline->scribe, settled);
}

void pipeline_finish(struct pipeline *pipeline, uint64_t now)
{
    restate(pipeline, now);
    ledger_finish(pipeline->ledger, now);
    scribe_clock(pipeline->scribe, now);
    release_live_state(pipeline);
    malloc_trim(0);
}
