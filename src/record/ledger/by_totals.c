/*
 * Books the kernel's totals for a thread. Two things make them lag: a running thread's run time is
 * brought up to date only at a scheduler tick, and a wait for the CPU is added to its run delay
 * only when the wait ends.
 */
#include "record/ledger/estimator.h"

/* Turns the ends of the latest sleeps into `part`, as far as they go. */
static void take_back_sleep(struct slices *slices, enum part part, uint64_t amount)
{
    for (unsigned i = slices->list->len; amount && i-- > 0;)
        amount -= slices_convert_blocked(slices, slice_at(slices, i), part, amount);
}

struct progress {
    uint64_t running, starved;
    uint64_t rest; /* neither, so far as the totals say */
};

/* Fits the totals' growth into the time that is not booked. What cannot fit stays owed. */
static struct progress measure(struct slices *slices, uint64_t time, uint64_t booked_until,
                               const struct event_accounting *reading)
{
    uint64_t run_delay = reading->run_delay == ACCOUNTING_UNKNOWN ? 0 : reading->run_delay;
    uint64_t room = excess(time, booked_until);
    uint64_t running = excess(reading->run_time, slices->run_time);
    uint64_t starved = excess(run_delay, slices->run_delay);

    uint64_t overflow = excess(running + starved, room);
    take_back_sleep(slices, PART_WAKING, MIN(overflow, starved));
    take_back_sleep(slices, PART_RUNNING, excess(overflow, starved));

    running = MIN(excess(reading->run_time, slices->run_time), room);
    starved = MIN(excess(run_delay, slices->run_delay), room - running);
    return (struct progress){running, starved, room - running - starved};
}

/* Time on a virtual CPU that the host gave to someone else: the kernel counts it as nothing. */
static void book_stolen(struct slices *slices, uint64_t duration)
{
    slices_book(slices, PART_PREEMPTED, duration);
    slices->run_delay -= duration;
}

static void book_share(struct slices *slices, enum part part, uint64_t *left, uint64_t turns)
{
    slices_book(slices, part, *left / turns);
    *left -= *left / turns;
}

/*
 * Nothing shows the order of things between readings that lie far apart, and one solid wait would
 * be an invention. Books all but the last of some even turns, and takes them off the amounts.
 */
static void book_in_turns(struct slices *slices, struct progress *progress, uint64_t *blocked)
{
    uint64_t turns = progress->running > LONG_RUN ? progress->running / TURN_LENGTH : 1;
    for (; turns > 1; turns--) {
        book_share(slices, PART_PREEMPTED, &progress->starved, turns);
        book_share(slices, PART_RUNNING, &progress->running, turns);
        book_share(slices, PART_BLOCKED, blocked, turns);
    }
}

static void book_without_sleep(struct slices *slices, struct totals_notes *notes, uint64_t time,
                               const struct event_accounting *reading)
{
    struct progress progress = measure(slices, time, slices->since, reading);
    enum part starved =
        slices->current == PART_WAKING || notes->may_be_waking ? PART_WAKING : PART_PREEMPTED;
    if (reading->run_delay == ACCOUNTING_UNKNOWN && reading->state == RUN_STATE_ON_CPU)
        progress = (struct progress){progress.running, progress.rest};
    book_in_turns(slices, &progress, &(uint64_t){0});
    slices_book(slices, starved, progress.starved);
    slices_book(slices, PART_RUNNING, progress.running);

    if (reading->run_time == notes->run_time) {
        slices->current = starved;
        return;
    }
    notes->may_be_waking = false;
    uint64_t may_lag = time - slices->read_at + LONGEST_SCHEDULER_TICK;
    book_stolen(slices, excess(progress.rest, may_lag));
    slices->current = PART_RUNNING;
}

/* How much of `blocked` came before the thread ran. */
static uint64_t blocked_before_running(const struct slices *slices, uint64_t from,
                                       const struct progress *progress, bool ends_asleep)
{
    if (slices->current != PART_BLOCKED)
        return 0;
    if (!ends_asleep)
        return progress->rest;
    if (slices->sampled_at <= from)
        return progress->rest / 2;
    uint64_t lead =
        progress->starved + progress->running - MIN(progress->running / 2, 2 * MILLISECOND);
    return MIN(progress->rest, excess(slices->sampled_at - from, lead));
}

/* How many sleeps the time since the last reading has a part of. Many, if that is not known. */
static uint64_t sleeps_since(const struct slices *slices, const struct totals_notes *notes,
                             const struct event_accounting *reading)
{
    if (reading->sleeps == ACCOUNTING_UNKNOWN || notes->sleeps == ACCOUNTING_UNKNOWN)
        return UINT32_MAX;
    return excess(reading->sleeps, notes->sleeps) + (slices->current == PART_BLOCKED);
}

static void book_with_sleep(struct slices *slices, struct totals_notes *notes, uint64_t time,
                            const struct event_accounting *reading)
{
    bool was_asleep = slices->current == PART_BLOCKED;
    bool ends_asleep = reading->state == RUN_STATE_ASLEEP;
    uint64_t vouched = slices->read_at;
    uint64_t from = was_asleep ? MAX(vouched, slices->since) : slices->since;

    /* The sleep is booked last, so it must make room itself for a wait that began unnoticed. */
    uint64_t grown = excess(reading->run_time, slices->run_time);
    if (reading->run_delay != ACCOUNTING_UNKNOWN)
        grown += excess(reading->run_delay, slices->run_delay);
    from = MAX(slices->since, MIN(from, excess(time, grown)));

    struct progress progress = measure(slices, time, from, reading);
    uint64_t stolen = excess(progress.rest, excess(time, vouched));
    progress.rest -= stolen;
    if (reading->run_delay == ACCOUNTING_UNKNOWN && !was_asleep) {
        slices_book(slices, PART_UNKNOWN, progress.rest);
        progress.rest = 0;
    }

    bool has_run = reading->run_time != notes->run_time;
    uint64_t before = blocked_before_running(slices, from, &progress, ends_asleep);
    bool is_only_sleep = !was_asleep && reading->sleeps == notes->sleeps + 1;
    uint64_t after =
        ends_asleep ? MIN(progress.rest - before, is_only_sleep ? TIME_NEVER : SLEEP_REACH) : 0;
    bool slept_once = !has_run || (!ends_asleep && reading->sleeps == notes->sleeps);
    before = slept_once ? before : MIN(before, SLEEP_REACH);
    /* Among other sleeps, one that was seen at one end is sure of no more than its half. */
    uint64_t sleeps = sleeps_since(slices, notes, reading);
    if (sleeps > 1U + (was_asleep && ends_asleep) && sleeps != UINT32_MAX) {
        before = MIN(before, excess(time, from) / 2);
        after = MIN(after, excess(time, from) / 2);
    }
    uint64_t unseen = progress.rest - before - after;

    g_clear_pointer(&notes->wait_before_unseen, wait_unref);
    if (was_asleep) {
        notes->wait_before_unseen =
            unseen && ends_asleep && sleeps <= 2 ? wait_ref(slices->wait) : NULL;
        slices_book_sleep(slices, from - slices->since + before);
    }
    bool follows_sleep = was_asleep || slices->current == PART_WAKING || notes->may_be_waking ||
                         sleeps > ends_asleep;
    notes->may_be_waking = reading->state == RUN_STATE_RUNNABLE && sleeps > was_asleep;
    /* Nothing says which of several sleeps the wait for a CPU followed. */
    if (sleeps > 1U + ends_asleep && sleeps != UINT32_MAX)
        g_clear_pointer(&slices->woken_from, wait_unref);
    book_in_turns(slices, &progress, &unseen);
    slices_book(slices, follows_sleep ? PART_WAKING : PART_PREEMPTED, progress.starved);
    slices_book(slices, PART_RUNNING, progress.running);
    book_stolen(slices, stolen);
    notes->unseen_start = slices->since;
    slices_book(slices, PART_BLOCKED, unseen);

    slices->current = ends_asleep ? PART_BLOCKED : has_run ? PART_RUNNING : PART_WAKING;
}

static void start_from(struct slices *slices, uint64_t time, const struct event_accounting *reading)
{
    slices->current = reading->state == RUN_STATE_ASLEEP ? PART_BLOCKED : PART_RUNNING;
    if (time > slices->since + slices->look_period)
        slices_book(slices, PART_UNKNOWN, time - slices->since);
    slices->has_baseline = reading->run_delay != ACCOUNTING_UNKNOWN;
    slices->run_time = reading->run_time;
    slices->run_delay = reading->run_delay;
}

/*
 * The call has the end of the time since the last reading. What lies before it is the running, and
 * of the rest a like share of each state, unless the thread slept only in the call.
 */
static void book_call(struct slices *slices, const struct totals_notes *notes, uint64_t time,
                      const struct event_accounting *reading, uint64_t start)
{
    bool has_other_sleeps = sleeps_since(slices, notes, reading) > 1;
    struct progress left = measure(slices, time, slices->since, reading);
    uint64_t before = excess(start, slices->since), waiting = left.starved + left.rest;
    uint64_t running = MIN(left.running, before), gap = before - running;
    uint64_t starved =
        has_other_sleeps && waiting ? (double)gap * left.starved / waiting : MIN(gap, left.starved);
    starved = CLAMP(starved, excess(gap, left.rest), MIN(gap, left.starved));
    uint64_t blocked = gap - starved;
    bool was_asleep_before = slices->current == PART_BLOCKED && slices->read_at < start;
    struct wait *seen_in_call = was_asleep_before ? NULL : g_steal_pointer(&slices->wait);
    if (was_asleep_before) {
        uint64_t certain =
            MIN(blocked, slices->read_at - MIN(slices->since, slices->read_at) + SLEEP_REACH);
        slices_book_sleep(slices, certain);
        blocked -= certain;
    }
    slices_book(slices, PART_PREEMPTED, starved);
    slices_book(slices, PART_RUNNING, running);
    /* Without other sleeps, it is what the totals lack, and goes on in the call. */
    slices_book(slices, has_other_sleeps ? PART_BLOCKED : PART_UNKNOWN, blocked);

    slices->sealed_at = slices->since;
    slices->wait = seen_in_call;
    slices_book_sleep(slices, left.rest - (gap - starved));
    slices_book(slices, PART_WAKING, left.starved - starved);
    slices_book(slices, PART_RUNNING, left.running - running);
    slices->current = PART_RUNNING;
}

static void read_totals(struct slices *slices, struct totals_notes *notes, uint64_t time,
                        const struct event_accounting *reading, uint64_t call_start)
{
    bool was_asleep = slices->current == PART_BLOCKED;
    bool has_run = reading->run_time != notes->run_time;
    bool has_same_sleeps = reading->sleeps == 0 || (reading->sleeps != ACCOUNTING_UNKNOWN &&
                                                    reading->sleeps == notes->sleeps);
    bool never_slept =
        !was_asleep && reading->state != RUN_STATE_ASLEEP && (!has_run || has_same_sleeps);
    if (reading->cpu >= 0)
        slices->cpu = reading->cpu;

    /* Another thread's totals, after an exec. What switch records have left owing is no such sign.
     */
    uint64_t most = notes->run_time + (time - slices->read_at) + 2 * LONGEST_SCHEDULER_TICK;
    bool is_impossible = reading->run_time > most ||
                         reading->run_time + 2 * LONGEST_SCHEDULER_TICK < notes->run_time;
    if (slices->has_baseline && is_impossible && !notes->has_taken_over) {
        slices_book_current(slices, slices->read_at);
        slices->has_baseline = false;
    }

    if (!slices->has_baseline)
        start_from(slices, time, reading);
    else if (never_slept)
        book_without_sleep(slices, notes, time, reading);
    else if (call_start != TIME_NEVER)
        book_call(slices, notes, time, reading, call_start);
    else if (has_run || !was_asleep || reading->state != RUN_STATE_ASLEEP)
        book_with_sleep(slices, notes, time, reading);

    slices->read_at = time;
    notes->run_time = reading->run_time;
    notes->sleeps = reading->sleeps;
    notes->may_be_waking &= reading->state != RUN_STATE_ON_CPU;
    notes->has_taken_over = false;
}

static void saw_wait(struct slices *slices, struct totals_notes *notes, struct wait *wait)
{
    bool is_like_the_last =
        notes->wait_before_unseen && wait_equal(notes->wait_before_unseen, wait);
    g_clear_pointer(&notes->wait_before_unseen, wait_unref);
    for (unsigned i = slices->list->len; is_like_the_last && i-- > 0;) {
        struct slice *slice = slice_at(slices, i);
        if (slice->start < notes->unseen_start)
            return;
        if (slice->start == notes->unseen_start && slice->kind != SLICE_MIXED && !slice->wait) {
            slice->kind = SLICE_OWN_WAIT;
            slice->wait = wait_ref(wait);
        }
    }
}

static void take_over(struct slices *slices, struct totals_notes *notes, uint64_t time)
{
    slices->read_at = time;
    notes->run_time = slices->run_time;
    notes->sleeps = ACCOUNTING_UNKNOWN;
    notes->has_taken_over = true;
}

const struct estimator by_totals = {take_over, NULL, read_totals, saw_wait,
                                    .lag = 2 * LONGEST_SCHEDULER_TICK};
