#include "record/history/archive.h"

#include "common/base/clock.h"
#include "record/history/open_intervals.h"

struct archive {
    struct event_sink next;
    struct history *history;
    struct scribe *scribe;
    struct open_intervals *intervals;
    enum recording_state state;
    uint64_t paused_at;
    bool is_empty[SHARE_COUNT];
};

struct archive *archive_create(struct history *history, module_describer *describe, void *context,
                               bool keeps_secrets, struct event_sink next)
{
    struct archive *archive = g_new(struct archive, 1);
    *archive = (struct archive){next, history, scribe_create(history, describe, context),
                                .state = RECORDING_ACTIVE};
    scribe_keep_secrets(archive->scribe, keeps_secrets);
    archive->intervals = open_intervals_create(archive->scribe, history);
    return archive;
}

void archive_destroy(struct archive *archive)
{
    open_intervals_destroy(archive->intervals);
    scribe_destroy(archive->scribe);
    g_free(archive);
}

enum recording_state archive_state(const struct archive *archive)
{
    return archive->state;
}

bool archive_needs_restating(const struct archive *archive, enum history_share share)
{
    return archive->state != RECORDING_STOPPED &&
           (archive->is_empty[share] || history_needs_restating(archive->history, share));
}

static void change_state(struct archive *archive, enum recording_state state, uint64_t now)
{
    enum recording_state before = archive->state;
    archive->state = state;
    history_advance(archive->history, now);
    if (before == RECORDING_PAUSED || state == RECORDING_PAUSED)
        history_set_paused(archive->history, state == RECORDING_PAUSED);
    if (before == RECORDING_PAUSED)
        scribe_pause(archive->scribe, archive->paused_at, now);
    if (before == RECORDING_STOPPED || state == RECORDING_STOPPED) {
        open_intervals_clear(archive->intervals);
        history_clear(archive->history);
        memset(archive->is_empty, true, sizeof archive->is_empty);
    }
    if (state == RECORDING_PAUSED)
        scribe_pause(archive->scribe, archive->paused_at = now, TIME_NEVER);
}

static void restate(struct archive *archive, enum history_share share)
{
    if (share == SHARE_MARKERS)
        open_intervals_restate(archive->intervals);
    if (share == SHARE_TIME && archive->state == RECORDING_PAUSED)
        scribe_pause(archive->scribe, archive->paused_at, TIME_NEVER);
    history_note_restated(archive->history, share);
    archive->is_empty[share] = false;
}

static void store_marker(struct archive *archive, const struct event *event)
{
    if (event->thread) {
        open_intervals_note(archive->intervals, event->thread, event->marker, event->stack);
        scribe_marker(archive->scribe, event->thread, event->marker, event->stack);
    } else {
        scribe_trouble(archive->scribe, LOSS_MARKERS, event->time, event->time, 1);
    }
}

static void store(struct archive *archive, const struct event *event)
{
    struct scribe *scribe = archive->scribe;
    bool is_paused = archive->state == RECORDING_PAUSED;
    switch (event->type) {
    case EVENT_PROCESS:
        scribe_process(scribe, event->process);
        break;
    case EVENT_THREAD:
        if (event->change.kind == TASK_ENDED)
            open_intervals_end_thread(archive->intervals, event->thread);
        scribe_thread(scribe, event->thread);
        if (event->thread->creator &&
            (event->change.kind == TASK_STARTED ||
             (event->change.kind == TASK_CHANGED && event->origin == ORIGIN_RUNTIME)))
            scribe_birth(scribe, event->thread);
        break;
    case EVENT_STRETCH:
        if (!is_paused || event->stretch->start < archive->paused_at)
            scribe_stretch(scribe, event->thread, event->stretch);
        break;
    case EVENT_EDGE:
        if (!is_paused)
            scribe_edge(scribe, event);
        break;
    case EVENT_ONGOING:
        scribe_ongoing(scribe, event->thread, event->stretch);
        break;
    case EVENT_MARKER:
        store_marker(archive, event);
        break;
    case EVENT_COUNTER:
        if (!is_paused || event->origin != ORIGIN_PROC)
            scribe_counter(scribe, event->process, &event->counter, event->time);
        if (event->origin == ORIGIN_RUNTIME)
            history_count(archive->history, event->counter.share);
        break;
    case EVENT_FILE_USE:
        if (event->file->snapshot && event->thread)
            scribe_file_call(scribe, event);
        break;
    case EVENT_FILE_TOTAL:
        scribe_file_total(scribe, event->file);
        break;
    case EVENT_BLOCK:
        scribe_block(scribe, event->block);
        break;
    case EVENT_HEAP:
        if (event->process)
            scribe_heap(scribe, event->process, event->text);
        break;
    case EVENT_CPU_LOAD:
        scribe_cpu_load(scribe, event);
        break;
    case EVENT_OUTSIDER:
        scribe_outsider(scribe, event);
        break;
    case EVENT_LOST:
        scribe_trouble(scribe, event->lost.kind, event->lost.since, event->time, event->lost.count);
        break;
    case EVENT_LATE:
        if (!is_paused)
            scribe_trouble(scribe, TROUBLE_LATE, event->since, event->time, 0);
        break;
    case EVENT_RESTATE:
        restate(archive, event->share);
        break;
    case EVENT_NO_ROOM:
        history_refuse(archive->history, event->share);
        break;
    case EVENT_SETTLE:
    case EVENT_FINISH:
        scribe_clock(scribe, event->time);
        break;
    default:
        break;
    }
}

void archive_accept(void *stage, const struct event *event)
{
    struct archive *archive = stage;
    if (event->type == EVENT_STATE && event->state != archive->state)
        change_state(archive, event->state, event->time);
    else if (archive->state != RECORDING_STOPPED)
        store(archive, event);
    event_emit(&archive->next, event);
}
