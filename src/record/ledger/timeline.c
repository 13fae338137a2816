#include "record/ledger/timeline.h"

#include "common/base/clock.h"

#define MIXED_SLICE_GRAINS 4
#define DEFAULT_LOOK_PERIOD (10 * MILLISECOND)

static void slice_clear(void *slice)
{
    wait_unref(((struct slice *)slice)->wait);
}

void timeline_init(struct timeline *timeline, uint64_t start, bool existed, bool has_switches,
                   uint64_t grain)
{
    *timeline = (struct timeline){
        .grain = grain,
        .slices = g_array_new(false, false, sizeof(struct slice)),
        .since = start,
        .current = existed ? PART_UNKNOWN : PART_WAKING,
        .look_period = DEFAULT_LOOK_PERIOD,
        .cpu = -1,
        .has_switches = has_switches,
        .has_baseline = !existed,
        .read_at = start,
    };
    g_array_set_clear_func(timeline->slices, slice_clear);
}

void timeline_deinit(struct timeline *timeline)
{
    g_array_unref(timeline->slices);
    wait_unref(timeline->wait);
    wait_unref(timeline->wait_before_unseen);
    for (int i = 0; i < SLEEP_CLASS_COUNT; i++)
        axis_deinit(&timeline->seen_sleeps[i]);
}

static struct slice *last_slice(const struct timeline *timeline)
{
    return timeline->slices->len ? timeline_slice(timeline, timeline->slices->len - 1) : NULL;
}

static enum sleep_class class_of(const struct timeline *timeline, uint64_t duration)
{
    if (!timeline->has_switches || duration >= 3 * timeline->grain)
        return SLEEP_OTHER;
    return duration < timeline->grain ? SLEEP_TINY : SLEEP_BRIEF;
}

static void append(struct timeline *timeline, enum slice_kind kind, enum part part,
                   uint64_t duration)
{
    struct slice *slice = last_slice(timeline);
    if (kind != SLICE_MIXED || !slice || slice->kind != SLICE_MIXED ||
        timeline->since - slice->start >= MIXED_SLICE_GRAINS * timeline->grain) {
        struct slice fresh = {
            .start = timeline->since, .kind = kind, .sleep_class = class_of(timeline, duration)};
        g_array_append_val(timeline->slices, fresh);
        slice = last_slice(timeline);
    }
    slice->parts[part] += duration;
    slice->wakes += part == PART_BLOCKED;
    slice->cpu = timeline->cpu;
    timeline->since += duration;

    if (part == PART_RUNNING)
        timeline->run_time += duration;
    if (part == PART_WAKING || part == PART_PREEMPTED) {
        timeline->run_delay += duration;
        timeline->starved_total += duration;
    }
}

void timeline_book(struct timeline *timeline, enum part part, uint64_t duration)
{
    if (duration)
        append(timeline, duration < timeline->grain ? SLICE_MIXED : SLICE_PLAIN, part, duration);
}

/*
 * Looks come a period apart, so a sleep of a third of a period is seen one time in three, and each
 * one seen stands for two more. It keeps its own time, and earns that part of a mark.
 */
static void note_short_sleep(struct timeline *timeline, uint64_t duration, uint64_t kept)
{
    struct wait *wait = timeline->wait;
    double unseen_share = 1 - (double)kept / timeline->look_period;
    if (!timeline->has_switches) /* readings give a sleep's length only to within a period */
        unseen_share = duration < 2 * timeline->look_period;
    if (unseen_share <= 0)
        return;
    enum sleep_class sleep_class = class_of(timeline, duration);
    double *credit = &timeline->seen_sleep_credit[sleep_class];
    *credit += unseen_share;
    if (*credit < 0.5)
        return;
    *credit -= 1;
    axis_add(&timeline->seen_sleeps[sleep_class],
             (struct mark){.time = timeline->since + duration / 2,
                           .period = timeline->look_period,
                           .stack = stack_ref(wait->stack),
                           .stop = wait_is_stop(wait) ? wait_ref(wait) : NULL});
}

void timeline_book_sleep(struct timeline *timeline, uint64_t duration)
{
    bool should_have_been_seen = duration >= 2 * timeline->look_period;
    bool is_own = timeline->wait ? duration >= timeline->grain : should_have_been_seen;
    if (timeline->wait)
        note_short_sleep(timeline, duration, is_own ? duration : 0);
    if (is_own) {
        append(timeline, SLICE_OWN_WAIT, PART_BLOCKED, duration);
        last_slice(timeline)->wait = g_steal_pointer(&timeline->wait);
    } else {
        timeline_book(timeline, PART_BLOCKED, duration);
        g_clear_pointer(&timeline->wait, wait_unref);
    }
}

static void book_current(struct timeline *timeline, uint64_t until)
{
    uint64_t duration = excess(until, timeline->since);
    if (timeline->current == PART_BLOCKED)
        timeline_book_sleep(timeline, duration);
    else
        timeline_book(timeline, timeline->current, duration);
}

void timeline_switch(struct timeline *timeline, uint64_t time, const struct event_switch *change)
{
    if (!timeline->has_switches)
        return;
    if (timeline->current == PART_UNKNOWN)
        timeline->current = change->kind == SWITCH_IN ? PART_PREEMPTED : PART_RUNNING;
    book_current(timeline, time);
    timeline->cpu = change->cpu;
    timeline->current = change->kind == SWITCH_IN             ? PART_RUNNING
                        : change->kind == SWITCH_OUT_TO_SLEEP ? PART_BLOCKED
                                                              : PART_PREEMPTED;
}

void timeline_seen_running(struct timeline *timeline, uint64_t time, int cpu)
{
    timeline->sampled_at = time;
    if (cpu >= 0)
        timeline->cpu = cpu;
    if (timeline->has_switches && timeline->current == PART_UNKNOWN)
        timeline->current = PART_RUNNING;
}

static void explain_unseen_sleep(struct timeline *timeline, struct wait *wait)
{
    for (unsigned i = timeline->slices->len; i-- > 0;) {
        struct slice *slice = timeline_slice(timeline, i);
        if (slice->start < timeline->unseen_start)
            return;
        if (slice->start == timeline->unseen_start && slice->kind != SLICE_MIXED && !slice->wait) {
            slice->kind = SLICE_OWN_WAIT;
            slice->wait = wait_ref(wait);
        }
    }
}

void timeline_wait(struct timeline *timeline, struct wait *wait, uint64_t look_period)
{
    if (timeline->wait_before_unseen && wait_equal(timeline->wait_before_unseen, wait))
        explain_unseen_sleep(timeline, wait);
    g_clear_pointer(&timeline->wait_before_unseen, wait_unref);

    if (timeline->current != PART_BLOCKED) {
        wait_unref(wait);
        return;
    }
    wait_unref(timeline->wait);
    timeline->wait = wait;
    timeline->look_period = look_period;
}

void timeline_lose_switches(struct timeline *timeline, uint64_t time)
{
    if (!timeline->has_switches)
        return;
    timeline_cut(timeline, time);
    timeline->has_switches = false;
    timeline->read_at = time;
    timeline->last_run_time = timeline->run_time;
    timeline->sleeps = ACCOUNTING_UNKNOWN;
}

void timeline_gain_switches(struct timeline *timeline, uint64_t time)
{
    timeline->has_switches = true;
    if (timeline->current != PART_BLOCKED) {
        book_current(timeline, time);
        timeline->current = PART_UNKNOWN;
    }
}

void timeline_rebase(struct timeline *timeline, uint64_t time)
{
    book_current(timeline, time);
    timeline->current = PART_RUNNING;
    timeline->has_baseline = false;
}

void timeline_cut(struct timeline *timeline, uint64_t time)
{
    if (timeline->has_switches && timeline->current == PART_RUNNING)
        book_current(timeline, time);
}

void timeline_close(struct timeline *timeline, uint64_t time, bool is_exact)
{
    bool is_running = timeline->current == PART_RUNNING;
    uint64_t vouched =
        is_exact ? time : MAX(timeline->read_at, is_running ? timeline->sampled_at : 0);
    /* What the totals lack beyond their usual lag may as well be a wait that has not ended. */
    if (is_running && !timeline->has_switches)
        vouched = MIN(vouched, timeline->since + 2 * LONGEST_SCHEDULER_TICK);
    book_current(timeline, MIN(vouched, time));
    timeline->current = PART_UNKNOWN;
    book_current(timeline, time);
}

uint64_t timeline_starved_time(const struct timeline *timeline, uint64_t now)
{
    bool is_starving = timeline->current == PART_WAKING || timeline->current == PART_PREEMPTED;
    return timeline->starved_total + (is_starving ? excess(now, timeline->since) : 0);
}
