#include "record/ledger/account.h"

#include "common/base/clock.h"

/* A short sleep that was seen stands only for others of about its own time. */
#define SHORT_SLEEP_MEMORY SECOND

/* With the time between two settlings, less than the second that a killed recorder may lose. */
#define LONGEST_WAIT_FOR_SAMPLE (600 * MILLISECOND)

#define LONG_STARVATION (10 * MILLISECOND)

#define HELD_BACK "sample held back"
#define NOT_SEEN "wait not seen"
#define DENIED "access denied"
#define RECORDS_LOST "records lost"

/* One call of account_settle(). */
struct pass {
    struct account *account;
    const struct settling *settling;
    struct axis *samples;
    enum reach reach;
    uint64_t cursor;
    struct stretch held; /* kept back in case the next one continues it */
};

void account_deinit(struct account *account)
{
    timeline_deinit(&account->timeline);
    axis_deinit(&account->perf_samples);
    axis_deinit(&account->timer_samples);
    g_clear_pointer(&account->throttlings, g_array_unref);
    stack_unref(account->last_wait_stack);
}

void account_sample(struct account *account, const struct event *event, struct stack *stack)
{
    timeline_seen_running(&account->timeline, event->time, event->sample.cpu);
    const struct event_sample *sample = &event->sample;
    struct mark mark = {.time = event->time, .period = sample->period, .stack = stack};
    if (event->origin == ORIGIN_PERF) {
        axis_add(&account->perf_samples, mark);
        return;
    }
    /* A thread that runs in bursts can miss many ticks by chance. One that never paused cannot. */
    bool never_paused = event->time - account->timer_sampled_at < sample->period / 4 * 5;
    if (sample->lateness_cause != LATE_FOR_NO_KNOWN_REASON || never_paused) {
        mark.lateness = sample->lateness;
        mark.period -= sample->lateness;
        mark.knows_lateness = sample->lateness_cause == LATE_FOR_SYSTEM_CALL;
    }
    account->timer_sampled_at = event->time;
    axis_add(&account->timer_samples, mark);
}

void account_throttle(struct account *account, uint64_t time, const struct event_throttle *throttle)
{
    if (!account->throttlings)
        account->throttlings = g_array_new(false, false, sizeof(struct throttling));
    struct throttling throttling = {
        .from = excess(throttle->released_after, throttle->duration),
        .to = time,
        .left = throttle->duration,
    };
    g_array_append_val(account->throttlings, throttling);
}

/* Which time an axis runs along: a sleep_class, or this. */
#define RUNNING_TIME SLEEP_CLASS_COUNT

static uint64_t amount_in(const struct slice *slice, unsigned kind_of_time)
{
    if (kind_of_time == RUNNING_TIME)
        return slice->parts[PART_RUNNING];
    bool counts = slice->kind != SLICE_OWN_WAIT && slice->sleep_class == kind_of_time;
    return counts ? slice->parts[PART_BLOCKED] : 0;
}

/* Gives a position to each mark within the booked time, or to all if nothing more will come. */
static void place_marks(const struct timeline *timeline, struct axis *axis, uint64_t position,
                        unsigned kind_of_time, bool is_final)
{
    const struct mark *mark = axis_unplaced(axis);
    for (unsigned i = 0; mark && i < timeline->slices->len; i++) {
        const struct slice *slice = timeline_slice(timeline, i);
        uint64_t duration = slice_duration(slice), amount = amount_in(slice, kind_of_time);
        for (; mark && mark->time <= slice->start + duration; mark = axis_unplaced(axis)) {
            double share = (double)excess(mark->time, slice->start) / duration;
            axis_place(axis, position + (uint64_t)(share * amount));
        }
        position += amount;
    }
    while (is_final && axis_unplaced(axis))
        axis_place(axis, position);
}

/* The two kinds of sample describe the same time, so a pass uses one kind only. */
static void choose_samples(struct pass *pass, uint64_t running)
{
    struct account *account = pass->account;
    uint64_t from = account->settled_running, to = from + running + 1;
    uint64_t by_perf = axis_coverage(&account->perf_samples, from, to);
    uint64_t by_timer = axis_coverage(&account->timer_samples, from, to);
    bool perf_suffices = by_perf >= running / 10 * 9 && account->perf_samples.placed;
    bool has_only_timer = !account->perf_samples.placed && account->timer_samples.placed;

    bool uses_timer = has_only_timer || (!perf_suffices && by_timer > by_perf);
    pass->samples = uses_timer ? &account->timer_samples : &account->perf_samples;
    bool gaps_are_kernel = !uses_timer && pass->settling->perf_misses_kernel &&
                           running > by_perf + running / 10 + 2 * account->timeline.grain;
    pass->reach = gaps_are_kernel ? REACH_STRICT : REACH_GENEROUS;
}

static void release_held(struct pass *pass)
{
    if (pass->held.duration)
        pass->settling->emit(pass->settling->context, &pass->held);
}

static void put(struct pass *pass, struct stretch stretch)
{
    struct stretch *held = &pass->held;
    if (stretch.duration == 0)
        return;
    stretch.start = pass->cursor;
    pass->cursor += stretch.duration;

    const struct settling *settling = pass->settling;
    if (stretch.stack)
        stretch.absence = NULL;
    else if (stretch.start < settling->lost_to && pass->cursor > settling->lost_from)
        stretch.absence = RECORDS_LOST;

    if (held->duration && held->activity == stretch.activity && held->stack == stretch.stack &&
        held->absence == stretch.absence && held->wait == stretch.wait) {
        held->duration += stretch.duration;
    } else {
        release_held(pass);
        *held = stretch;
    }
}

static struct stretch sleep_stretch(struct wait *wait, uint64_t duration)
{
    return (struct stretch){
        .duration = duration,
        .activity = wait && wait_is_stop(wait) ? ACTIVITY_STOPPED : ACTIVITY_BLOCKED,
        .stack = wait ? wait->stack : NULL,
        .absence = wait ? DENIED : NOT_SEEN,
        .wait = wait,
        .cpu = -1,
    };
}

static void remember_wait_stack(struct account *account, struct stack *stack)
{
    stack_ref(stack);
    stack_unref(account->last_wait_stack);
    account->last_wait_stack = stack;
}

static void put_own_sleep(struct pass *pass, const struct slice *slice)
{
    put(pass, sleep_stretch(slice->wait, slice->parts[PART_BLOCKED]));
    if (slice->wait)
        pass->account->is_unreadable = !slice->wait->stack;
    remember_wait_stack(pass->account, slice->wait ? slice->wait->stack : NULL);
}

static void put_short_sleeps(struct pass *pass, const struct slice *slice)
{
    struct account *account = pass->account;
    struct axis *seen = &account->timeline.seen_sleeps[slice->sleep_class];
    uint64_t *settled = &account->settled_sleep[slice->sleep_class];
    for (uint64_t end = *settled + slice->parts[PART_BLOCKED]; *settled < end;) {
        uint64_t position = *settled;
        struct share share = axis_share(seen, position, REACH_GENEROUS);
        *settled = MIN(share.until, end);

        struct stretch stretch = sleep_stretch(NULL, *settled - position);
        if (share.mark && pass->cursor < share.mark->time + SHORT_SLEEP_MEMORY) {
            stretch.stack = share.mark->stack;
            stretch.wait = share.mark->stop;
            stretch.activity = share.mark->stop ? ACTIVITY_STOPPED : ACTIVITY_BLOCKED;
            account->is_unreadable = !stretch.stack;
        }
        if (account->is_unreadable)
            stretch.absence = DENIED;
        put(pass, stretch);
        remember_wait_stack(account, stretch.stack);
    }
}

static void put_running(struct pass *pass, const struct slice *slice)
{
    struct account *account = pass->account;
    const char *unsampled = pass->reach == REACH_STRICT ? NULL : pass->settling->unsampled;
    uint64_t end = account->settled_running + slice->parts[PART_RUNNING];
    while (account->settled_running < end) {
        uint64_t position = account->settled_running;
        struct share share = axis_share(pass->samples, position, pass->reach);
        account->settled_running = MIN(share.until, end);
        put(pass, (struct stretch){
                      .duration = account->settled_running - position,
                      .activity = ACTIVITY_RUNNING,
                      .stack = share.mark ? share.mark->stack : NULL,
                      .absence = share.is_held_back ? HELD_BACK : unsampled,
                      .cpu = slice->cpu,
                  });
    }
}

/*
 * A thread that waits for a CPU cannot be read. A woken one is still where it slept. After a long
 * wait it may find a deadline passed and turn to other work, so the sample before is the better.
 */
static struct stack *stack_while_starved(struct account *account, struct axis *samples,
                                         enum part part, uint64_t duration)
{
    const struct mark *nearest = (duration >= LONG_STARVATION ? axis_latest : axis_nearest)(
        samples, account->settled_running);
    if (account->last_wait_stack && (part == PART_WAKING || !nearest))
        return account->last_wait_stack;
    return nearest ? nearest->stack : NULL;
}

static uint64_t match_throttling(struct account *account, uint64_t start, uint64_t duration)
{
    uint64_t matched = 0;
    for (unsigned i = 0; account->throttlings && i < account->throttlings->len; i++) {
        struct throttling *throttling = &g_array_index(account->throttlings, struct throttling, i);
        uint64_t overlap =
            excess(MIN(start + duration, throttling->to), MAX(start, throttling->from));
        uint64_t amount = MIN(MIN(overlap, throttling->left), duration - matched);
        throttling->left -= amount;
        matched += amount;
    }
    return matched;
}

static void put_starved(struct pass *pass, const struct slice *slice, enum part part)
{
    uint64_t duration = slice->parts[part];
    if (duration == 0)
        return;
    uint64_t throttled = match_throttling(pass->account, pass->cursor, duration);
    struct stretch stretch = {
        .duration = throttled,
        .activity = ACTIVITY_THROTTLED,
        .stack = stack_while_starved(pass->account, pass->samples, part, duration),
        .absence = pass->settling->unsampled,
        .cpu = -1,
    };
    put(pass, stretch);
    stretch.duration = duration - throttled;
    stretch.activity = ACTIVITY_STARVED;
    put(pass, stretch);
}

static void put_slice(struct pass *pass, const struct slice *slice)
{
    if (slice->kind == SLICE_OWN_WAIT)
        put_own_sleep(pass, slice);
    else
        put_short_sleeps(pass, slice);
    put_starved(pass, slice, PART_WAKING);
    put_running(pass, slice);
    put_starved(pass, slice, PART_PREEMPTED);
    put(pass, (struct stretch){.duration = slice->parts[PART_UNKNOWN],
                               .activity = ACTIVITY_UNKNOWN,
                               .absence = "not observed",
                               .cpu = -1});
}

static void drop_throttlings_before(struct account *account, uint64_t time)
{
    unsigned count = 0;
    while (account->throttlings && count < account->throttlings->len &&
           g_array_index(account->throttlings, struct throttling, count).to <= time)
        count++;
    if (count)
        g_array_remove_range(account->throttlings, 0, count);
}

void account_settle(struct account *account, uint64_t until, const struct settling *settling)
{
    struct timeline *timeline = &account->timeline;
    bool is_runnable = timeline->current == PART_RUNNING || timeline->current == PART_PREEMPTED;
    if (settling->has_timer && is_runnable && until != TIME_NEVER)
        until = CLAMP(timeline->sampled_at, excess(until, LONGEST_WAIT_FOR_SAMPLE), until);
    unsigned count = 0;
    uint64_t running = 0;
    for (; count < timeline->slices->len; count++) {
        const struct slice *slice = timeline_slice(timeline, count);
        if (slice->start + slice_duration(slice) > until)
            break;
        running += slice->parts[PART_RUNNING];
    }
    if (count == 0)
        return;

    bool is_final = until == TIME_NEVER;
    place_marks(timeline, &account->perf_samples, account->settled_running, RUNNING_TIME, is_final);
    place_marks(timeline, &account->timer_samples, account->settled_running, RUNNING_TIME,
                is_final);
    for (int i = 0; i < SLEEP_CLASS_COUNT; i++)
        place_marks(timeline, &timeline->seen_sleeps[i], account->settled_sleep[i], i, is_final);

    struct pass pass = {account, settling, .cursor = timeline_slice(timeline, 0)->start};
    choose_samples(&pass, running);
    /* The held stretch may borrow this stack after the account has moved on to another. */
    struct stack *earlier_wait_stack = stack_ref(account->last_wait_stack);
    for (unsigned i = 0; i < count; i++)
        put_slice(&pass, timeline_slice(timeline, i));
    release_held(&pass);
    stack_unref(earlier_wait_stack);

    g_array_remove_range(timeline->slices, 0, count);
    axis_trim(&account->perf_samples, account->settled_running);
    axis_trim(&account->timer_samples, account->settled_running);
    for (int i = 0; i < SLEEP_CLASS_COUNT; i++)
        axis_trim(&timeline->seen_sleeps[i], account->settled_sleep[i]);
    drop_throttlings_before(account, pass.cursor);
}

bool account_ongoing(struct account *account, struct stretch *stretch)
{
    const struct timeline *timeline = &account->timeline;
    if (timeline->slices->len || timeline->current == PART_RUNNING ||
        timeline->current == PART_UNKNOWN)
        return false;

    *stretch = sleep_stretch(timeline->wait, 0);
    stretch->start = timeline->since;
    if (timeline->current != PART_BLOCKED) {
        struct axis *samples =
            account->perf_samples.placed ? &account->perf_samples : &account->timer_samples;
        stretch->activity = ACTIVITY_STARVED;
        stretch->stack = stack_while_starved(account, samples, timeline->current, TIME_NEVER);
    }
    return true;
}
