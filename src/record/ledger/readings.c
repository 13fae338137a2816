/*
 * Books the kernel's totals for a thread. Two things make them lag: a running thread's run time is
 * brought up to date only at a scheduler tick, and a wait for the CPU is added to its run delay
 * only when the wait ends.
 */
#include "common/base/clock.h"
#include "record/ledger/timeline.h"

/* How far a sleep that was seen is taken to reach into the time between two readings. */
#define SLEEP_REACH (25 * MILLISECOND)

/* More running than this between two readings means that the recorder was away. */
#define LONG_RUN (50 * MILLISECOND)
#define TURN_LENGTH (5 * MILLISECOND)

static uint64_t convert_blocked(struct timeline *timeline, struct slice *slice, enum part part,
                                uint64_t wanted)
{
    uint64_t amount = MIN(wanted, slice->parts[PART_BLOCKED]);
    slice->parts[PART_BLOCKED] -= amount;
    slice->parts[part] += amount;
    if (part == PART_RUNNING) {
        timeline->run_time += amount;
    } else {
        timeline->run_delay += amount;
        timeline->starved_total += amount;
    }
    return amount;
}

/* Turns the ends of the latest sleeps into `part`, as far as they go. */
static void take_back_sleep(struct timeline *timeline, enum part part, uint64_t amount)
{
    for (unsigned i = timeline->slices->len; amount && i-- > 0;)
        amount -= convert_blocked(timeline, timeline_slice(timeline, i), part, amount);
}

/*
 * Switch records show when a woken thread got a CPU, but not when it was woken, and they leave out
 * the switch itself. Both were booked as sleep, and each sleep since the last reading gives its
 * part.
 */
static void take_from_each_sleep(struct timeline *timeline, enum part part, uint64_t amount)
{
    unsigned first = timeline->slices->len;
    uint64_t wakes = 0;
    for (; first > 0; first--) {
        const struct slice *slice = timeline_slice(timeline, first - 1);
        if (slice->start + slice_duration(slice) <= timeline->read_at)
            break;
        wakes += slice->wakes;
    }
    for (unsigned i = first; wakes && i < timeline->slices->len; i++) {
        struct slice *slice = timeline_slice(timeline, i);
        amount -= convert_blocked(timeline, slice, part, amount * slice->wakes / wakes);
        wakes -= slice->wakes;
    }
    for (unsigned i = timeline->slices->len; amount && i-- > first;)
        amount -= convert_blocked(timeline, timeline_slice(timeline, i), part, amount);
}

/* Rebooks up to `amount`, in the latest slices first. Returns how much there was to move. */
static uint64_t move_latest(struct timeline *timeline, enum part from, enum part to,
                            uint64_t amount)
{
    uint64_t moved = 0;
    for (unsigned i = timeline->slices->len; moved < amount && i-- > 0;) {
        struct slice *slice = timeline_slice(timeline, i);
        uint64_t piece = MIN(amount - moved, slice->parts[from]);
        slice->parts[from] -= piece;
        slice->parts[to] += piece;
        moved += piece;
    }
    return moved;
}

/* By the switch records, a thread also runs while the host has given its CPU to another guest. */
static void take_back_stolen(struct timeline *timeline, uint64_t amount)
{
    timeline->run_time -= move_latest(timeline, PART_RUNNING, PART_PREEMPTED, amount);
}

/*
 * The switch itself is also left out when a thread is preempted, and is then booked as a wait. The
 * totals show it as too little running and too much waiting at once.
 */
static void take_back_preemption(struct timeline *timeline, const struct event_accounting *reading)
{
    uint64_t amount = MIN(excess(reading->run_time, timeline->run_time),
                          excess(timeline->run_delay, reading->run_delay));
    uint64_t moved = move_latest(timeline, PART_PREEMPTED, PART_RUNNING, amount);
    timeline->run_time += moved;
    timeline->run_delay -= moved;
    timeline->starved_total = excess(timeline->starved_total, moved);
}

static void read_with_switches(struct timeline *timeline, uint64_t time,
                               const struct event_accounting *reading)
{
    if (timeline->current == PART_UNKNOWN && reading->state == RUN_STATE_ASLEEP)
        timeline->current = PART_BLOCKED;
    if (timeline->current == PART_BLOCKED && reading->state == RUN_STATE_RUNNABLE &&
        time > timeline->since + timeline->grain) {
        timeline_book_sleep(timeline, time - timeline->since);
        timeline->current = PART_WAKING;
    }

    if (reading->run_delay == ACCOUNTING_UNKNOWN)
        return;
    timeline_cut(timeline, time);
    if (timeline->has_baseline)
        take_back_preemption(timeline, reading);
    /* A migration credits part of a wait early, so a thread that waits now cannot be squared. */
    bool is_waiting = timeline->current == PART_WAKING || timeline->current == PART_PREEMPTED;
    if (is_waiting && timeline->has_baseline)
        return;
    if (timeline->has_baseline) {
        take_from_each_sleep(timeline, PART_WAKING,
                             excess(reading->run_delay, timeline->run_delay));
        take_from_each_sleep(timeline, PART_RUNNING, excess(reading->run_time, timeline->run_time));
    }
    /* The total of a thread that is running lags, and the records know better. */
    bool lags = timeline->has_baseline && reading->state == RUN_STATE_RUNNABLE;
    uint64_t surplus =
        excess(timeline->run_time, reading->run_time + (lags ? LONGEST_SCHEDULER_TICK : 0));
    if (timeline->has_baseline && surplus > timeline->grain)
        take_back_stolen(timeline, surplus);
    timeline->run_time = lags ? MAX(timeline->run_time, reading->run_time) : reading->run_time;
    timeline->has_baseline = true;
    timeline->run_delay = reading->run_delay;
    timeline->read_at = time;
}

struct progress {
    uint64_t running, starved;
    uint64_t rest; /* neither, so far as the totals say */
};

/* Fits the totals' growth into the time that is not booked. What cannot fit stays owed. */
static struct progress measure(struct timeline *timeline, uint64_t time, uint64_t booked_until,
                               const struct event_accounting *reading)
{
    uint64_t run_delay = reading->run_delay == ACCOUNTING_UNKNOWN ? 0 : reading->run_delay;
    uint64_t room = excess(time, booked_until);
    uint64_t running = excess(reading->run_time, timeline->run_time);
    uint64_t starved = excess(run_delay, timeline->run_delay);

    uint64_t overflow = excess(running + starved, room);
    take_back_sleep(timeline, PART_WAKING, MIN(overflow, starved));
    take_back_sleep(timeline, PART_RUNNING, excess(overflow, starved));

    running = MIN(excess(reading->run_time, timeline->run_time), room);
    starved = MIN(excess(run_delay, timeline->run_delay), room - running);
    return (struct progress){running, starved, room - running - starved};
}

/* Time on a virtual CPU that the host gave to someone else: the kernel counts it as nothing. */
static void book_stolen(struct timeline *timeline, uint64_t duration)
{
    timeline_book(timeline, PART_PREEMPTED, duration);
    timeline->run_delay -= duration;
}

static void book_share(struct timeline *timeline, enum part part, uint64_t *left, uint64_t turns)
{
    timeline_book(timeline, part, *left / turns);
    *left -= *left / turns;
}

/*
 * Nothing shows the order of things between readings that lie far apart, and one solid wait would
 * be an invention. Books all but the last of some even turns, and takes them off the amounts.
 */
static void book_in_turns(struct timeline *timeline, struct progress *progress, uint64_t *blocked)
{
    uint64_t turns = progress->running > LONG_RUN ? progress->running / TURN_LENGTH : 1;
    for (; turns > 1; turns--) {
        book_share(timeline, PART_PREEMPTED, &progress->starved, turns);
        book_share(timeline, PART_RUNNING, &progress->running, turns);
        book_share(timeline, PART_BLOCKED, blocked, turns);
    }
}

static void book_without_sleep(struct timeline *timeline, uint64_t time,
                               const struct event_accounting *reading)
{
    struct progress progress = measure(timeline, time, timeline->since, reading);
    enum part starved = timeline->current == PART_WAKING ? PART_WAKING : PART_PREEMPTED;
    if (reading->run_delay == ACCOUNTING_UNKNOWN && reading->state == RUN_STATE_ON_CPU)
        progress = (struct progress){progress.running, progress.rest};
    book_in_turns(timeline, &progress, &(uint64_t){0});
    timeline_book(timeline, starved, progress.starved);
    timeline_book(timeline, PART_RUNNING, progress.running);

    if (reading->run_time == timeline->last_run_time) {
        timeline->current = starved;
        return;
    }
    uint64_t may_lag = time - timeline->read_at + LONGEST_SCHEDULER_TICK;
    book_stolen(timeline, excess(progress.rest, may_lag));
    timeline->current = PART_RUNNING;
}

/* How much of `blocked` came before the thread ran. */
static uint64_t blocked_before_running(const struct timeline *timeline, uint64_t from,
                                       const struct progress *progress, bool ends_asleep)
{
    if (timeline->current != PART_BLOCKED)
        return 0;
    if (!ends_asleep)
        return progress->rest;
    if (timeline->sampled_at <= from)
        return progress->rest / 2;
    uint64_t lead =
        progress->starved + progress->running - MIN(progress->running / 2, 2 * MILLISECOND);
    return MIN(progress->rest, excess(timeline->sampled_at - from, lead));
}

static void book_with_sleep(struct timeline *timeline, uint64_t time,
                            const struct event_accounting *reading)
{
    bool was_asleep = timeline->current == PART_BLOCKED;
    bool ends_asleep = reading->state == RUN_STATE_ASLEEP;
    uint64_t vouched = timeline->read_at;
    uint64_t from = was_asleep ? MAX(vouched, timeline->since) : timeline->since;

    /* The sleep is booked last, so it must make room itself for a wait that began unnoticed. */
    uint64_t grown = excess(reading->run_time, timeline->run_time);
    if (reading->run_delay != ACCOUNTING_UNKNOWN)
        grown += excess(reading->run_delay, timeline->run_delay);
    from = MAX(timeline->since, MIN(from, excess(time, grown)));

    struct progress progress = measure(timeline, time, from, reading);
    uint64_t stolen = excess(progress.rest, excess(time, vouched));
    progress.rest -= stolen;
    if (reading->run_delay == ACCOUNTING_UNKNOWN && !was_asleep) {
        timeline_book(timeline, PART_UNKNOWN, progress.rest);
        progress.rest = 0;
    }

    bool has_run = reading->run_time != timeline->last_run_time;
    uint64_t before = blocked_before_running(timeline, from, &progress, ends_asleep);
    bool is_only_sleep = !was_asleep && reading->sleeps == timeline->sleeps + 1;
    uint64_t after =
        ends_asleep ? MIN(progress.rest - before, is_only_sleep ? TIME_NEVER : SLEEP_REACH) : 0;
    bool slept_once = !has_run || (!ends_asleep && reading->sleeps == timeline->sleeps);
    before = slept_once ? before : MIN(before, SLEEP_REACH);
    uint64_t unseen = progress.rest - before - after;

    g_clear_pointer(&timeline->wait_before_unseen, wait_unref);
    if (was_asleep) {
        timeline->wait_before_unseen = unseen && ends_asleep ? wait_ref(timeline->wait) : NULL;
        timeline_book_sleep(timeline, from - timeline->since + before);
    }
    bool follows_sleep = was_asleep || timeline->current == PART_WAKING;
    book_in_turns(timeline, &progress, &unseen);
    timeline_book(timeline, follows_sleep ? PART_WAKING : PART_PREEMPTED, progress.starved);
    timeline_book(timeline, PART_RUNNING, progress.running);
    book_stolen(timeline, stolen);
    timeline->unseen_start = timeline->since;
    timeline_book(timeline, PART_BLOCKED, unseen);

    timeline->current = ends_asleep ? PART_BLOCKED : has_run ? PART_RUNNING : PART_WAKING;
}

static void start_from(struct timeline *timeline, uint64_t time,
                       const struct event_accounting *reading)
{
    timeline->current = reading->state == RUN_STATE_ASLEEP ? PART_BLOCKED : PART_RUNNING;
    if (time > timeline->since + timeline->look_period)
        timeline_book(timeline, PART_UNKNOWN, time - timeline->since);
    timeline->has_baseline = reading->run_delay != ACCOUNTING_UNKNOWN;
    timeline->run_time = reading->run_time;
    timeline->run_delay = reading->run_delay;
}

static void read_without_switches(struct timeline *timeline, uint64_t time,
                                  const struct event_accounting *reading)
{
    bool was_asleep = timeline->current == PART_BLOCKED;
    bool has_run = reading->run_time != timeline->last_run_time;
    bool has_same_sleeps = reading->sleeps == 0 || (reading->sleeps != ACCOUNTING_UNKNOWN &&
                                                    reading->sleeps == timeline->sleeps);
    bool never_slept =
        !was_asleep && reading->state != RUN_STATE_ASLEEP && (!has_run || has_same_sleeps);
    if (reading->cpu >= 0)
        timeline->cpu = reading->cpu;

    uint64_t most =
        timeline->last_run_time + (time - timeline->read_at) + 2 * LONGEST_SCHEDULER_TICK;
    bool is_impossible = reading->run_time > most ||
                         reading->run_time + 2 * LONGEST_SCHEDULER_TICK < timeline->last_run_time;
    if (timeline->has_baseline && is_impossible)
        timeline_rebase(timeline, timeline->read_at);

    if (!timeline->has_baseline)
        start_from(timeline, time, reading);
    else if (never_slept)
        book_without_sleep(timeline, time, reading);
    else if (has_run || !was_asleep || reading->state != RUN_STATE_ASLEEP)
        book_with_sleep(timeline, time, reading);

    timeline->read_at = time;
    timeline->last_run_time = reading->run_time;
    timeline->sleeps = reading->sleeps;
}

void timeline_reading(struct timeline *timeline, uint64_t time,
                      const struct event_accounting *reading)
{
    if (time < timeline->read_at)
        return;
    if (timeline->has_switches)
        read_with_switches(timeline, time, reading);
    else
        read_without_switches(timeline, time, reading);
}
