/*
 * Books the kernel's totals for a thread. Two things make them lag: a running thread's run time is
 * brought up to date only at a scheduler tick, and a wait for the CPU is added to its run delay
 * only when the wait ends. A thread that reads its own totals gets no run delay at all.
 */
#include "record/ledger/estimator.h"

#define MANY_SLEEPS UINT32_MAX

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
    slices_take_back_sleep(slices, PART_WAKING, MIN(overflow, starved));
    slices_take_back_sleep(slices, PART_RUNNING, excess(overflow, starved));

    running = MIN(excess(reading->run_time, slices->run_time), room);
    starved = MIN(excess(run_delay, slices->run_delay), room - running);
    return (struct progress){running, starved, room - running - starved};
}

/*
 * Time in which the thread neither ran nor slept. If the run delay lacks it, the host gave the
 * virtual CPU to someone else.
 */
static void book_awake(struct slices *slices, const struct event_accounting *reading,
                       uint64_t duration)
{
    slices_book(slices, PART_PREEMPTED, duration);
    slices->run_delay -= reading->run_delay == ACCOUNTING_UNKNOWN ? 0 : duration;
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

/* A wait that was not going on at the last reading is put in the middle of the running. */
static void book_progress(struct slices *slices, enum part starved, struct progress progress)
{
    bool is_first = starved == PART_WAKING || slices->current == PART_PREEMPTED ||
                    slices->preempted_in || progress.starved < slices->grain;
    uint64_t lead = is_first ? 0 : progress.running / 2;
    slices_book(slices, PART_RUNNING, lead);
    slices_book(slices, starved, progress.starved);
    slices_book(slices, PART_RUNNING, progress.running - lead);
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
    book_progress(slices, starved, progress);

    if (reading->run_time == notes->run_time) {
        slices->current = starved;
        return;
    }
    notes->may_be_waking = false;
    uint64_t may_lag = time - slices->read_at + LONGEST_SCHEDULER_TICK;
    book_awake(slices, reading, excess(progress.rest, may_lag));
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
    if (reading->sleeps == ACCOUNTING_UNKNOWN ||
        (reading->sleeps && notes->sleeps == ACCOUNTING_UNKNOWN))
        return MANY_SLEEPS;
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
    uint64_t awake = excess(progress.rest, excess(time, vouched));
    progress.rest -= awake;
    if (reading->run_delay == ACCOUNTING_UNKNOWN && reading->sleeps == ACCOUNTING_UNKNOWN &&
        !was_asleep) {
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
    if (sleeps > 1U + (was_asleep && ends_asleep) && sleeps != MANY_SLEEPS) {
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
    if (sleeps > 1U + ends_asleep && sleeps != MANY_SLEEPS)
        g_clear_pointer(&slices->woken_from, wait_unref);
    book_in_turns(slices, &progress, &unseen);
    book_progress(slices, follows_sleep ? PART_WAKING : PART_PREEMPTED, progress);
    book_awake(slices, reading, awake);
    notes->unseen_start = slices->since;
    slices_book(slices, PART_BLOCKED, unseen);

    slices->current = ends_asleep ? PART_BLOCKED : has_run ? PART_RUNNING : PART_WAKING;
}

static void start_from(struct slices *slices, uint64_t time, const struct event_accounting *reading)
{
    slices->current = reading->state == RUN_STATE_ASLEEP ? PART_BLOCKED : PART_RUNNING;
    if (time > slices->since + POLL_PERIOD)
        slices_book(slices, PART_UNKNOWN, time - slices->since);
    slices->has_baseline = reading->run_delay != ACCOUNTING_UNKNOWN;
    slices->run_time = reading->run_time;
    slices->run_delay = reading->run_delay;
}

/* The call has the end of the time since the last reading, and the running comes before it. */
static void book_call(struct slices *slices, const struct totals_notes *notes, uint64_t time,
                      const struct event_accounting *reading, uint64_t start)
{
    uint64_t sleeps = sleeps_since(slices, notes, reading);
    struct progress left = measure(slices, time, slices->since, reading);
    uint64_t before = excess(start, slices->since), running = MIN(left.running, before);
    uint64_t gap = MIN(before - running, left.rest), in_call = left.rest - gap;
    bool was_asleep_before = slices->current == PART_BLOCKED && slices->read_at < start;
    struct wait *seen_in_call = was_asleep_before ? NULL : g_steal_pointer(&slices->wait);
    struct progress earlier = {running};
    if (was_asleep_before) {
        uint64_t certain = MIN(gap, excess(slices->read_at, slices->since) + SLEEP_REACH);
        slices_book_sleep(slices, certain);
        gap -= certain;
    } else if (slices->current != PART_BLOCKED) {
        earlier.starved = sleeps > 1 ? excess(gap, excess(start, slices->read_at)) : gap;
        gap -= earlier.starved;
    }
    book_in_turns(slices, &earlier, &gap);
    book_progress(slices, PART_PREEMPTED, earlier);
    slices_book(slices, PART_BLOCKED, gap);

    slices->sealed_at = slices->since;
    slices->wait = seen_in_call;
    if (sleeps)
        slices_book_sleep(slices, in_call);
    else
        slices_book(slices, slices->current == PART_WAKING ? PART_WAKING : PART_PREEMPTED, in_call);
    slices_book(slices, PART_RUNNING, left.running - running);
    slices->current = PART_RUNNING;
}

/* Gives the sleeps that are booked their part of the run delay. The rest is for the time since. */
static void square(struct slices *slices, const struct totals_notes *notes, uint64_t time,
                   const struct event_accounting *reading, bool never_slept)
{
    /* Stolen time may have been taken for a wait. */
    slices->run_delay = MIN(slices->run_delay, reading->run_delay);
    uint64_t delay = slices_book_known_wakings(slices, reading->run_delay - slices->run_delay);
    uint64_t off_cpu =
        excess(excess(time, slices->since), excess(reading->run_time, slices->run_time));
    bool has_woken = sleeps_since(slices, notes, reading) > (reading->state == RUN_STATE_ASLEEP);
    bool was_awake = slices->current != PART_BLOCKED;
    uint64_t certain =
        never_slept ? off_cpu : was_awake * MIN(excess(slices->read_at, slices->since), off_cpu);
    slices_book_other_wakings(slices, excess(delay, certain), has_woken ? off_cpu - certain : 0);
}

static void read_totals(struct slices *slices, struct totals_notes *notes, uint64_t time,
                        const struct event_accounting *reading, uint64_t call_start)
{
    bool was_asleep = slices->current == PART_BLOCKED;
    bool has_run = reading->run_time != notes->run_time;
    uint64_t sleeps = sleeps_since(slices, notes, reading);
    bool never_slept = !was_asleep && reading->state != RUN_STATE_ASLEEP &&
                       (sleeps == MANY_SLEEPS ? !has_run : sleeps == 0);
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

    if (slices->has_baseline && reading->run_delay != ACCOUNTING_UNKNOWN)
        square(slices, notes, time, reading, never_slept);
    if (!slices->has_baseline)
        start_from(slices, time, reading);
    else if (call_start != TIME_NEVER)
        book_call(slices, notes, time, reading, call_start);
    else if (never_slept)
        book_without_sleep(slices, notes, time, reading);
    else if (has_run || !was_asleep || reading->state != RUN_STATE_ASLEEP)
        book_with_sleep(slices, notes, time, reading);

    if (reading->run_delay != ACCOUNTING_UNKNOWN && slices->current != PART_WAKING)
        slices->squared_at = time;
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
