#include "record/ledger/settling.h"

#define HELD_BACK "sample held back"
#define LOADING "being loaded"
#define NOT_STARTED "not started yet"
#define DENIED "access denied"
#define IN_STEP "in step with the tick"
#define RECORDS_LOST "records lost"

/* One call of account_settle(). */
struct pass {
    struct account *account;
    const struct settling *settling;
    struct axis *samples;
    enum reach reach;
    struct event_in_step in_step;
    uint64_t cursor;
    struct stretch held; /* kept back in case the next one continues it */
};

static bool is_pooled(const struct slice *slice)
{
    return slice->kind != SLICE_OWN_WAIT && !slice->call;
}

/* A sleep that was seen in a hook and never reported may have been several. */
static bool may_be_brief_calls(const struct slice *slice)
{
    const struct stack *seen = slice->wait ? slice->wait->stack : NULL;
    return is_pooled(slice) || (!slice->call && seen && seen->in_waiting_hook);
}

/* Switch records tell which waits followed a sleep, and which are too long for a brief call. */
static uint64_t in_pool(const struct slices *slices, const struct slice *slice, enum part part)
{
    bool is_known = slices->has_switches && (part == PART_WAKING || slice->kind != SLICE_MIXED);
    return is_pooled(slice) && !slice->preempted_in && !is_known ? slice->parts[part] : 0;
}

static bool is_of_samples(unsigned axis)
{
    return axis == AXIS_PERF || axis == AXIS_TIMER;
}

static uint64_t amount_in(const struct slices *slices, const struct slice *slice,
                          unsigned kind_of_time)
{
    if (is_of_samples(kind_of_time))
        return slice->parts[PART_RUNNING];
    if (kind_of_time == AXIS_STARVED)
        return in_pool(slices, slice, PART_WAKING) + in_pool(slices, slice, PART_PREEMPTED);
    bool counts = is_pooled(slice) && slice->sleep_class == kind_of_time;
    return counts ? slice->parts[PART_BLOCKED] : 0;
}

/* Gives a position to each mark within the booked time. None of this kind is left to book before
 * `whole_until`. */
static void place_marks(struct slices *slices, unsigned kind_of_time, uint64_t position,
                        uint64_t whole_until)
{
    struct axis *axis = &slices->axes[kind_of_time];
    const struct mark *mark = axis_unplaced(axis);
    for (unsigned i = 0; mark && i < slices->list->len; i++) {
        const struct slice *slice = slice_at(slices, i);
        uint64_t duration = slice_duration(slice), amount = amount_in(slices, slice, kind_of_time);
        for (; mark && mark->time <= slice->start + duration; mark = axis_unplaced(axis)) {
            double share = (double)excess(mark->time, slice->start) / duration;
            axis_place(axis, position + (uint64_t)(share * amount));
        }
        position += amount;
    }
    for (; mark && mark->time <= whole_until; mark = axis_unplaced(axis))
        axis_place(axis, position);
}

/* The two kinds of sample describe the same time, so a pass uses one kind only. */
static void choose_samples(struct pass *pass, uint64_t running)
{
    struct account *account = pass->account;
    uint64_t from = account->settled[AXIS_PERF], to = from + running + 1;
    struct axis *perf = &account->slices.axes[AXIS_PERF],
                *timer = &account->slices.axes[AXIS_TIMER];
    uint64_t by_perf = axis_coverage(perf, from, to);
    uint64_t by_timer = axis_coverage(timer, from, to);
    bool perf_suffices = by_perf >= running / 10 * 9 && perf->placed;
    bool has_only_timer =
        !perf->placed && (axis_has_observations(timer) || !account->slices.has_switches);

    bool uses_timer = has_only_timer || (!perf_suffices && by_timer > by_perf);
    pass->samples = uses_timer ? timer : perf;
    bool gaps_are_kernel = !uses_timer && pass->settling->perf_misses_kernel &&
                           running > by_perf + running / 10 + 2 * account->slices.grain;
    pass->reach = gaps_are_kernel ? REACH_STRICT : REACH_GENEROUS;
    if (uses_timer)
        pass->in_step = account->in_step.is_doubted
                            ? account->in_step
                            : rhythm_judge(&account->rhythm, account->slices.run_time);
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
    stretch.casts_doubt = pass->in_step.is_doubted && !pass->account->was_doubted;
    pass->account->was_doubted = pass->in_step.is_doubted;
    stretch.start = pass->cursor;
    pass->cursor += stretch.duration;

    const struct settling *settling = pass->settling;
    if (stretch.stack)
        stretch.absence = NULL;
    else if (stretch.start < settling->lost_to && pass->cursor > settling->lost_from)
        stretch.absence = RECORDS_LOST;

    stretch.is_estimated &= stretch.stack != NULL;

    if (held->duration && held->activity == stretch.activity && held->stack == stretch.stack &&
        held->absence == stretch.absence && held->wait == stretch.wait &&
        held->is_likeness == stretch.is_likeness && held->is_estimated == stretch.is_estimated) {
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
        .absence = wait && !wait->seen.is_fleeting ? DENIED : WAIT_NOT_SEEN,
        .wait = wait && !wait->seen.is_fleeting ? wait : NULL,
        .cpu = -1,
    };
}

static void put_short_sleeps(struct pass *pass, const struct slice *slice)
{
    struct account *account = pass->account;
    struct axis *seen = &account->slices.axes[slice->sleep_class];
    uint64_t *settled = &account->settled[slice->sleep_class];
    for (uint64_t end = *settled + slice->parts[PART_BLOCKED]; *settled < end;) {
        uint64_t position = *settled;
        struct share share = axis_share(seen, position, REACH_GENEROUS);
        *settled = MIN(share.until, end);

        bool has_mark = share.mark && pass->cursor < share.mark->time + SHORT_SLEEP_MEMORY;
        struct stretch stretch =
            sleep_stretch(has_mark ? share.mark->wait : NULL, *settled - position);
        stretch.is_likeness = true;
        if (stretch.wait)
            account->is_unreadable = !stretch.stack;
        if (account->is_unreadable)
            stretch.absence = DENIED;
        put(pass, stretch);
    }
}

/* Sets *absence to the reason if there is no mark. */
static struct share share_running(struct pass *pass, uint64_t position, const char **absence)
{
    struct account *account = pass->account;
    struct share share = axis_share(pass->samples, position, pass->reach);
    *absence = share.is_held_back            ? HELD_BACK
               : share.precedes_runtime      ? LOADING
               : pass->reach == REACH_STRICT ? NULL
                                             : share.unsampled ?: pass->settling->unsampled;
    if (!share.precedes_runtime || !account->slices.has_switches)
        return share;
    struct share by_perf = axis_share(&account->slices.axes[AXIS_PERF], position, REACH_STRICT);
    by_perf.until = MIN(by_perf.until, share.until);
    return by_perf;
}

static void put_running(struct pass *pass, const struct slice *slice)
{
    struct account *account = pass->account;
    uint64_t end = account->settled[AXIS_PERF] + slice->parts[PART_RUNNING];
    uint64_t blind = 0;
    while (account->settled[AXIS_PERF] < end) {
        uint64_t position = account->settled[AXIS_PERF];
        const char *absence;
        struct share share = share_running(pass, position, &absence);
        account->settled[AXIS_PERF] = MIN(share.until, end);
        bool is_by_ticks = !share.mark || !share.mark->is_of_call;
        uint64_t unseen =
            is_by_ticks * pass->in_step.blind_share * (account->settled[AXIS_PERF] - position);
        blind += unseen;
        put(pass, (struct stretch){
                      .duration = account->settled[AXIS_PERF] - position - unseen,
                      .activity = ACTIVITY_RUNNING,
                      .stack = share.mark ? share.mark->stack : NULL,
                      .absence = absence,
                      .is_estimated = pass->in_step.is_doubted || share.is_sparse,
                      .cpu = slice->cpu,
                  });
    }
    put(pass, (struct stretch){
                  .duration = blind, ACTIVITY_RUNNING, .absence = IN_STEP, .cpu = slice->cpu});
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

static void put_starved(struct pass *pass, uint64_t duration, struct stack *stack,
                        const char *absence, bool is_estimated)
{
    uint64_t throttled = match_throttling(pass->account, pass->cursor, duration);
    struct stretch stretch = {.duration = throttled,
                              ACTIVITY_THROTTLED,
                              stack,
                              absence,
                              .is_estimated = is_estimated,
                              .cpu = -1};
    put(pass, stretch);
    stretch.duration = duration - throttled;
    stretch.activity = ACTIVITY_STARVED;
    put(pass, stretch);
}

/* Where nothing shows where a thread waited for a CPU, the sample for that moment stands in. */
static void put_preempted(struct pass *pass, struct stack *seen, uint64_t duration)
{
    const char *absence;
    struct share share = share_running(pass, pass->account->settled[AXIS_PERF], &absence);
    /* The poller chose among earlier samples, and a long system call holds back its own. */
    if (share.mark && share.mark->lateness && share.until == share.mark->place)
        seen = share.mark->stack;
    if (pass->in_step.is_doubted && !share.is_held_back && !share.precedes_runtime)
        absence = IN_STEP;
    put_starved(pass, duration,
                seen
                    ?: share.mark ? share.mark->stack
                                  : NULL,
                absence ?: pass->settling->unsampled, !seen);
}

/* A woken thread is still where it slept. Totals alone may count a preemption as part of that. */
static void put_own_sleep(struct pass *pass, const struct slice *slice)
{
    struct stretch sleep = sleep_stretch(slice->call ?: slice->wait, slice->parts[PART_BLOCKED]);
    put(pass, sleep);
    put_starved(pass, slice->parts[PART_WAKING], sleep.stack, sleep.absence,
                !slice->call && !pass->account->slices.has_switches);
    if (sleep.wait)
        pass->account->is_unreadable = !sleep.stack;
}

static void put_wait_for_cpu(struct pass *pass, const struct slice *slice, enum part part)
{
    struct account *account = pass->account;
    struct slices *slices = &account->slices;
    uint64_t duration = slice->parts[part];
    if (!duration)
        return;
    bool has_no_picks = account->has_slept && !account->called_at;
    enum pool_place place = POOL_ELSEWHERE;
    if (part == PART_WAKING &&
        (slices->has_switches || pass->cursor < slices->started_at || has_no_picks))
        place = POOL_AFTER_SLEEP;
    else if (in_pool(slices, slice, part))
        place = pool_draw(&account->pool, duration, part == PART_WAKING);
    if (place == POOL_ELSEWHERE) {
        put_preempted(pass, slice->call ? slice->call->stack : slice->preempted_in, duration);
        return;
    }
    unsigned axis = place == POOL_IN_CALL ? AXIS_STARVED : slice->sleep_class;
    const struct mark *mark =
        axis_share(&slices->axes[axis], account->settled[axis], REACH_GENEROUS).mark;
    /* A pick stands for the wait after its sleep too. A look from outside does not. */
    struct stack *picked = mark && mark->is_of_call ? mark->wait->stack : NULL;
    if (place == POOL_IN_CALL)
        put_preempted(pass, picked, duration);
    else
        put_starved(pass, duration, picked, account->has_slept ? WAIT_NOT_SEEN : NOT_STARTED, true);
}

static void put_slice(struct pass *pass, const struct slice *slice)
{
    pass->account->has_slept |= slice->wakes > 0;
    if (is_pooled(slice)) {
        put_short_sleeps(pass, slice);
        put_wait_for_cpu(pass, slice, PART_WAKING);
    } else {
        put_own_sleep(pass, slice);
    }
    put_running(pass, slice);
    put_wait_for_cpu(pass, slice, PART_PREEMPTED);
    pass->account->settled[AXIS_STARVED] += amount_in(&pass->account->slices, slice, AXIS_STARVED);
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

/* The totals of a sleeper lack nothing. */
static uint64_t running_booked_until(const struct slices *slices)
{
    return slices->current == PART_BLOCKED ? slices->read_at : 0;
}

/* A sample that was held back stands for time before it, but only once its own moment is booked. */
static uint64_t sampled_for_good_until(const struct account *account)
{
    const struct slices *slices = &account->slices;
    if (account->held_back_until > MAX(slices->since, running_booked_until(slices)))
        return 0;
    if (slices->current != PART_RUNNING && slices->current != PART_PREEMPTED)
        return TIME_NEVER;
    return account->in_step.is_doubted ? 0 : slices->sampled_at;
}

void account_settle(struct account *account, uint64_t until, const struct settling *settling)
{
    struct slices *slices = &account->slices;
    uint64_t overdue = excess(until, LONGEST_WAIT_FOR_SAMPLE);
    if (settling->awaits_runtime && until != TIME_NEVER)
        until = overdue;
    else if (settling->has_timer && until != TIME_NEVER)
        until = CLAMP(sampled_for_good_until(account), overdue, until);
    unsigned count = 0;
    uint64_t running = 0;
    for (; count < slices->list->len; count++) {
        const struct slice *slice = slice_at(slices, count);
        uint64_t end = slice->start + slice_duration(slice);
        /* The totals have yet to say how much of the sleep was a wait for a CPU. */
        if (end > until || (slice->parts[PART_BLOCKED] && end > MAX(slices->squared_at, overdue)))
            break;
        running += slice->parts[PART_RUNNING];
        account->pool.sums.blocked += may_be_brief_calls(slice) ? slice->parts[PART_BLOCKED] : 0;
        account->pool.sums.waking += in_pool(slices, slice, PART_WAKING);
        account->pool.sums.preempted += in_pool(slices, slice, PART_PREEMPTED);
    }
    if (count == 0)
        return;

    uint64_t whole_until = until == TIME_NEVER ? TIME_NEVER : 0;
    uint64_t ran_until = MAX(whole_until, running_booked_until(slices));
    for (unsigned i = 0; i < AXIS_COUNT; i++)
        place_marks(slices, i, account->settled[i], is_of_samples(i) ? ran_until : whole_until);

    struct pass pass = {account, settling, .cursor = slice_at(slices, 0)->start};
    choose_samples(&pass, running);
    for (unsigned i = 0; i < count; i++)
        put_slice(&pass, slice_at(slices, i));
    release_held(&pass);
    pool_fade(&account->pool);

    g_array_remove_range(slices->list, 0, count);
    account->settled[AXIS_TIMER] = account->settled[AXIS_PERF];
    for (unsigned i = 0; i < AXIS_COUNT; i++)
        axis_trim(&slices->axes[i], account->settled[i]);
    drop_throttlings_before(account, pass.cursor);
}

bool account_ongoing(struct account *account, struct stretch *stretch)
{
    struct slices *slices = &account->slices;
    if (slices->list->len || slices->current == PART_RUNNING || slices->current == PART_UNKNOWN)
        return false;

    *stretch = sleep_stretch(slices->wait, 0);
    stretch->start = slices->since;
    if (slices->current != PART_BLOCKED) {
        unsigned axis = slices->axes[AXIS_PERF].placed ? AXIS_PERF : AXIS_TIMER;
        const struct mark *sample =
            axis_share(&slices->axes[axis], account->settled[axis], REACH_GENEROUS).mark;
        struct stack *seen = slices->current == PART_PREEMPTED ? slices->preempted_in
                             : slices->woken_from              ? slices->woken_from->stack
                                                               : NULL;
        stretch->activity = ACTIVITY_STARVED;
        stretch->is_estimated = !seen && sample && slices->current == PART_PREEMPTED;
        stretch->stack = stretch->is_estimated ? sample->stack : seen;
    }
    return true;
}
