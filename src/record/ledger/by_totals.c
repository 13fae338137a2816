/*
 * Books the kernel's totals for a thread. Two things make them lag: a running thread's run time is
 * brought up to date only at a scheduler tick, and a wait for the CPU is added to its run delay
 * only when the wait ends. A thread that reads its own totals gets no run delay at all.
 */
#include "record/ledger/estimators.h"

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

static void book_progress(struct slices *slices, enum part starved, struct progress progress,
                          uint64_t blocked)
{
    /* Nothing shows the order of things between readings that lie far apart, and one solid wait
     * would be an invention. So they take even turns. */
    for (uint64_t turns = progress.running > LONG_RUN ? progress.running / TURN_LENGTH : 1; turns;
         turns--) {
        book_share(slices, turns > 1 ? PART_PREEMPTED : starved, &progress.starved, turns);
        book_share(slices, PART_RUNNING, &progress.running, turns);
        book_share(slices, PART_BLOCKED, &blocked, turns);
    }
}

static void book_without_sleep(struct slices *slices, uint64_t time,
                               const struct event_accounting *reading)
{
    struct progress progress = measure(slices, time, slices->since, reading);
    enum part starved =
        slices->current == PART_WAKING || slices->may_be_waking ? PART_WAKING : PART_PREEMPTED;
    if (reading->run_delay == ACCOUNTING_UNKNOWN && reading->state == RUN_STATE_ON_CPU)
        progress = (struct progress){progress.running, progress.rest};
    book_progress(slices, starved, progress, 0);

    if (reading->run_time == slices->last_read.run_time) {
        slices->current = starved;
        return;
    }
    slices->may_be_waking = false;
    uint64_t may_lag = time - slices->read_at + LONGEST_SCHEDULER_TICK;
    book_awake(slices, reading, excess(progress.rest, may_lag));
    slices->current = PART_RUNNING;
}

/* How many sleeps the time since the last reading has a part of. Many, if that is not known. */
static uint64_t sleeps_since(const struct slices *slices, const struct event_accounting *reading)
{
    if (reading->sleeps == ACCOUNTING_UNKNOWN ||
        (reading->sleeps && slices->last_read.sleeps == ACCOUNTING_UNKNOWN))
        return MANY_SLEEPS;
    return excess(reading->sleeps, slices->last_read.sleeps) + (slices->current == PART_BLOCKED);
}

static void book_with_sleep(struct slices *slices, uint64_t time,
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

    bool has_run = reading->run_time != slices->last_read.run_time;
    uint64_t sleeps = sleeps_since(slices, reading);
    /* A sleep that was seen at one end of the time has all of it only if there was no other. */
    uint64_t reach = sleeps == 1 || !has_run ? TIME_NEVER : SLEEP_REACH;
    /* Its hook has not reported it, so it was brief, and the thread's picks stand for it. */
    bool is_left_to_picks = was_asleep && reach == SLEEP_REACH && slices_wait_is_picked(slices) &&
                            from - slices->since < 2 * POLL_PERIOD;
    if (is_left_to_picks)
        g_clear_pointer(&slices->wait, wait_unref);
    uint64_t before =
        is_left_to_picks ? 0 : MIN(was_asleep * progress.rest / (1 + ends_asleep), reach);
    uint64_t after = MIN(ends_asleep * (progress.rest - before), reach);
    if (was_asleep)
        slices_book_sleep(slices, from - slices->since + before);
    bool follows_sleep = was_asleep || slices->current == PART_WAKING || slices->may_be_waking ||
                         sleeps > ends_asleep;
    slices->may_be_waking = reading->state == RUN_STATE_RUNNABLE && sleeps > was_asleep;
    /* Nothing says which of several sleeps the wait for a CPU followed. */
    if (sleeps > 1U + ends_asleep && sleeps != MANY_SLEEPS)
        g_clear_pointer(&slices->woken_from, wait_unref);
    book_awake(slices, reading, awake);
    book_progress(slices, follows_sleep ? PART_WAKING : PART_PREEMPTED, progress,
                  progress.rest - before - after);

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
static void book_call(struct slices *slices, uint64_t time, const struct event_accounting *reading,
                      uint64_t start)
{
    uint64_t sleeps = sleeps_since(slices, reading);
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
    book_progress(slices, PART_PREEMPTED, earlier, gap);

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
static void square(struct slices *slices, uint64_t time, const struct event_accounting *reading,
                   bool never_slept)
{
    /* Stolen time may have been taken for a wait. */
    slices->run_delay = MIN(slices->run_delay, reading->run_delay);
    uint64_t delay = slices_book_known_wakings(slices, reading->run_delay - slices->run_delay);
    uint64_t off_cpu =
        excess(excess(time, slices->since), excess(reading->run_time, slices->run_time));
    bool has_woken = sleeps_since(slices, reading) > (reading->state == RUN_STATE_ASLEEP);
    bool was_awake = slices->current != PART_BLOCKED;
    uint64_t certain =
        never_slept ? off_cpu : was_awake * MIN(excess(slices->read_at, slices->since), off_cpu);
    slices_book_other_wakings(slices, excess(delay, certain), has_woken ? off_cpu - certain : 0);
}

void by_totals_read(struct slices *slices, uint64_t time, const struct event_accounting *reading,
                    uint64_t call_start)
{
    bool was_asleep = slices->current == PART_BLOCKED;
    bool has_run = reading->run_time != slices->last_read.run_time;
    uint64_t sleeps = sleeps_since(slices, reading);
    bool never_slept = !was_asleep && reading->state != RUN_STATE_ASLEEP &&
                       (sleeps == MANY_SLEEPS ? !has_run : sleeps == 0);
    if (reading->cpu >= 0)
        slices->cpu = reading->cpu;

    /* Another thread's totals, after an exec. What switch records have left owing is no such sign.
     */
    uint64_t most =
        slices->last_read.run_time + (time - slices->read_at) + 2 * LONGEST_SCHEDULER_TICK;
    bool is_impossible =
        reading->run_time > most ||
        reading->run_time + 2 * LONGEST_SCHEDULER_TICK < slices->last_read.run_time;
    if (slices->has_baseline && is_impossible && !slices->has_taken_over) {
        slices_book_current(slices, slices->read_at);
        slices->has_baseline = false;
    }

    if (slices->has_baseline && reading->run_delay != ACCOUNTING_UNKNOWN)
        square(slices, time, reading, never_slept);
    if (!slices->has_baseline)
        start_from(slices, time, reading);
    else if (call_start != TIME_NEVER)
        book_call(slices, time, reading, call_start);
    else if (never_slept)
        book_without_sleep(slices, time, reading);
    else if (has_run || !was_asleep || reading->state != RUN_STATE_ASLEEP)
        book_with_sleep(slices, time, reading);

    /* A runnable thread may be in a wait that began since the last reading, and is not counted. */
    if (reading->run_delay != ACCOUNTING_UNKNOWN && slices->current != PART_WAKING)
        slices->squared_at = reading->state == RUN_STATE_RUNNABLE ? slices->read_at : time;
    slices->read_at = time;
    slices->may_be_waking &= reading->state != RUN_STATE_ON_CPU;
    slices->has_taken_over = false;
}
