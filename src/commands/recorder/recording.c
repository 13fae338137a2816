/* The recurring work of a recording. */
#include "commands/recorder/recording.h"

#include "common/base/error.h"
#include "common/base/text.h"

#define SETTLE_PERIOD (250 * MILLISECOND)
#define LEAST_LATENESS (50 * MILLISECOND)

/* The search for outsiders runs while threads wait for a CPU for this long in each load period. */
#define STARVATION_WORTH_A_SEARCH (25 * MILLISECOND)

void recording_drain(struct recording *recording)
{
    struct pipeline *pipeline = recording->pipeline;
    struct source *sources[] = {event_queue_source(pipeline->queue),
                                runtime_source_events(recording->runtime),
                                recording->perf ? perf_source_events(recording->perf) : NULL};
    recording->drained_until = clock_now();
    history_advance(&pipeline->history, recording->drained_until);
    sources_merge(sources, recording->perf ? 3 : 2, recording->drained_until, &pipeline->sink);
}

void recording_catch_up(struct recording *recording)
{
    recording_drain(recording);
    poller_poll(recording->pipeline->poller, recording->drained_until, true);
    recording_drain(recording);
}

void recording_update_journal(struct recording *recording)
{
    g_autoptr(GError) error = NULL;
    if (!recording->journal || recording->journal_has_failed ||
        journal_update(recording->journal, &recording->pipeline->history, &error))
        return;
    recording->journal_has_failed = true;
    say("%s; recording goes on in memory", error->message);
}

char *recording_status_text(const struct recording *recording)
{
    static const char *const states[] = {[RECORDING_STOPPED] = "stopped",
                                         [RECORDING_ACTIVE] = "recording",
                                         [RECORDING_PAUSED] = "paused"};
    const struct pipeline *pipeline = recording->pipeline;
    bool is_delayed = recording->starts_at != TIME_NEVER;
    unsigned processes = ledger_living_processes(pipeline->ledger),
             threads = ledger_living_threads(pipeline->ledger);
    g_autofree char *age = text_from_milliseconds(
        (double)(recording->drained_until - recording->origin) / MILLISECOND);
    g_autofree char *size = g_format_size_full(pipeline->history.size, G_FORMAT_SIZE_IEC_UNITS);
    return g_strdup_printf("%s: %s since the start, %u process%s, %u thread%s, %s of history",
                           is_delayed ? "waiting for --delay" : states[pipeline->state], age,
                           processes, processes == 1 ? "" : "es", threads, threads == 1 ? "" : "s",
                           size);
}

static bool is_recorded(void *ledger, int32_t pid)
{
    return ledger_process(ledger, pid);
}

static void poll_machine(struct recording *recording, uint64_t now)
{
    struct ledger *ledger = recording->pipeline->ledger;
    machine_poll_load(recording->machine, now);
    machine_poll_outsiders(recording->machine, now,
                           ledger_recent_starvation(ledger, now) >= STARVATION_WORTH_A_SEARCH,
                           is_recorded, ledger);
}

static void settle(struct recording *recording)
{
    /* The latest readings correct the time that is about to be settled. */
    recording_drain(recording);
    uint64_t now = recording->drained_until;
    pipeline_settle(recording->pipeline, now);
    recording_update_journal(recording);
    if (status_line_is_wanted(&recording->status, now - recording->origin)) {
        g_autofree char *text = recording_status_text(recording);
        status_line_draw(&recording->status, text);
    }
}

void recording_do_rounds(struct recording *recording)
{
    struct pipeline *pipeline = recording->pipeline;
    uint64_t now = recording->drained_until;
    if (now < recording->next_poll)
        return;
    poller_poll(pipeline->poller, now, false);
    /* A recorder that shares the program's quota is held up along with it. */
    bool is_late = now > recording->next_poll + LEAST_LATENESS;
    if (is_late && !poller_was_throttled(pipeline->poller, recording->next_poll))
        pipeline_note_lateness(pipeline, recording->next_poll, now);
    recording->next_poll = now + poller_pause(pipeline->poller, now);

    if (recording->perf)
        perf_source_set_period(recording->perf, churn_period(&pipeline->churn, now));
    if (now >= recording->next_load) {
        poll_machine(recording, now);
        recording->next_load = now + LOAD_PERIOD;
    }
    if (now >= recording->next_settle) {
        settle(recording);
        recording->next_settle = now + SETTLE_PERIOD;
    }
}
