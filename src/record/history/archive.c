#include "record/history/archive.h"

#include "common/base/clock.h"
#include "record/history/open_intervals.h"
#include "record/history/pauses.h"

struct archive {
    struct event_sink next;
    struct history *history;
    struct scribe *scribe;
    struct open_intervals *intervals;
    struct pauses *pauses;
    enum recording_state state;
    uint64_t paused_at;
    bool is_stale[SHARE_COUNT]; /* it lacks some of what is true now */
};

struct archive *archive_create(struct history *history, module_describer *describe, void *context,
                               struct event_sink next)
{
    struct archive *archive = g_new(struct archive, 1);
    *archive = (struct archive){next, history, scribe_create(history, describe, context),
                                .state = RECORDING_ACTIVE};
    archive->pauses = pauses_create();
    archive->intervals = open_intervals_create(archive->scribe, history);
    return archive;
}

void archive_destroy(struct archive *archive)
{
    open_intervals_destroy(archive->intervals);
    pauses_destroy(archive->pauses);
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
           (archive->is_stale[share] || history_needs_restating(archive->history, share));
}

static void change_state(struct archive *archive, enum recording_state state, uint64_t now)
{
    enum recording_state before = archive->state;
    archive->state = state;
    history_advance(archive->history, now);
    if (before == RECORDING_PAUSED || state == RECORDING_PAUSED) {
        history_set_paused(archive->history, state == RECORDING_PAUSED);
        archive->is_stale[SHARE_TIME] = true;
    }
    if (before == RECORDING_PAUSED) {
        pauses_end(archive->pauses, now);
        scribe_pause(archive->scribe, archive->paused_at, now);
        archive->is_stale[SHARE_COUNTERS] = true;
    }
    if (before == RECORDING_STOPPED || state == RECORDING_STOPPED) {
        open_intervals_clear(archive->intervals);
        history_clear(archive->history);
        memset(archive->is_stale, true, sizeof archive->is_stale);
    }
    if (state == RECORDING_PAUSED)
        pauses_begin(archive->pauses, archive->paused_at = now);
}

static void restate(struct archive *archive, enum history_share share)
{
    if (share == SHARE_MARKERS)
        open_intervals_restate(archive->intervals);
    if (share == SHARE_TIME && archive->state == RECORDING_PAUSED)
        scribe_pause(archive->scribe, archive->paused_at, TIME_NEVER);
    history_note_restated(archive->history, share);
    archive->is_stale[share] = false;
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

static void store_task(struct archive *archive, const struct event *event)
{
    const struct thread_info *thread = event->type == EVENT_THREAD ? event->thread : NULL;
    pauses_note(archive->pauses, event->process, thread, event->time);
    if (thread && event->change.kind == TASK_ENDED)
        open_intervals_end_thread(archive->intervals, thread);
    /* A process may have changed during a pause, and is then restated along with a thread. */
    bool is_restated = archive->is_stale[SHARE_TIME] && event->process->threads.head &&
                       event->process->threads.head->data == thread;
    const struct process_info *process = pauses_process(archive->pauses, event->process);
    if (process && (!thread || is_restated))
        scribe_process(archive->scribe, process);
    if (!thread || !(thread = pauses_thread(archive->pauses, thread)))
        return;
    scribe_thread(archive->scribe, thread);
    if (thread->creator &&
        (event->change.kind == TASK_STARTED ||
         (event->change.kind == TASK_CHANGED && event->origin == ORIGIN_RUNTIME)))
        scribe_birth(archive->scribe, thread);
}

static void store_stretch(struct archive *archive, const struct event *event)
{
    struct stretch stretch = *event->stretch;
    bool is_ongoing = event->type == EVENT_ONGOING;
    uint64_t end = is_ongoing ? TIME_NEVER : stretch.start + stretch.duration;
    const struct thread_info *thread = pauses_thread(archive->pauses, event->thread);
    if (!thread || pauses_cover(archive->pauses, stretch.start, end))
        return;
    /* What a look found during a pause may be kept only for that very sleep, if it outlasts it. */
    uint64_t look = stretch.wait ? stretch.wait->looked_at : 0;
    if (look && pauses_cover(archive->pauses, look, stretch.is_likeness ? look : end))
        stretch = (struct stretch){stretch.start, stretch.duration, stretch.activity,
                                   .absence = WAIT_NOT_SEEN, .cpu = stretch.cpu};
    scribe_stretch(archive->scribe, is_ongoing ? ENTRY_ONGOING : ENTRY_STRETCH, thread, &stretch);
}

/* What began before a pause may still end in it. */
static bool is_within_pause(const struct archive *archive, const struct event *event)
{
    switch (event->type) {
    case EVENT_MARKER:
        return event->marker->phase != MARKER_END &&
               pauses_cover(archive->pauses, event->marker->start, event->time);
    case EVENT_EDGE:
    case EVENT_COUNTER:
    case EVENT_CPU_LOAD:
    case EVENT_OUTSIDER:
    case EVENT_LATE:
        return archive->state == RECORDING_PAUSED;
    default:
        return false;
    }
}

static void store(struct archive *archive, const struct event *event)
{
    struct scribe *scribe = archive->scribe;
    switch (event->type) {
    case EVENT_PROCESS:
    case EVENT_THREAD:
        store_task(archive, event);
        break;
    case EVENT_STRETCH:
    case EVENT_ONGOING:
        store_stretch(archive, event);
        break;
    case EVENT_MARKER:
        store_marker(archive, event);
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
        pauses_forget_old(archive->pauses, event->time);
        break;
    default:
        scribe_event(scribe, event);
    }
}

void archive_accept(void *stage, const struct event *event)
{
    struct archive *archive = stage;
    if (event->type == EVENT_STATE && event->state != archive->state)
        change_state(archive, event->state, event->time);
    else if (archive->state != RECORDING_STOPPED && !is_within_pause(archive, event))
        store(archive, event);
    event_emit(&archive->next, event);
}
