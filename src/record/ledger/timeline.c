#include "record/ledger/timeline.h"

void timeline_init(struct timeline *timeline, uint64_t start, bool existed, bool has_switches,
                   uint64_t grain)
{
    *timeline = (struct timeline){.estimator = has_switches ? &by_switches : &by_totals};
    slices_init(&timeline->slices, start, existed, grain);
    timeline->slices.knows_sleep_lengths = has_switches;
}

void timeline_deinit(struct timeline *timeline)
{
    slices_deinit(&timeline->slices);
    wait_unref(timeline->notes.wait_before_unseen);
}

void timeline_set_has_switches(struct timeline *timeline, bool has_switches, uint64_t time)
{
    if (has_switches == timeline_has_switches(timeline))
        return;
    timeline_cut(timeline, time);
    timeline->estimator = has_switches ? &by_switches : &by_totals;
    timeline->estimator->take_over(&timeline->slices, &timeline->notes, time);
    timeline->slices.knows_sleep_lengths = has_switches;
}

void timeline_switch(struct timeline *timeline, uint64_t time, const struct event_switch *change)
{
    if (timeline->estimator->switched)
        timeline->estimator->switched(&timeline->slices, time, change);
}

void timeline_seen_running(struct timeline *timeline, uint64_t time, int cpu)
{
    struct slices *slices = &timeline->slices;
    slices->sampled_at = time;
    if (cpu >= 0)
        slices->cpu = cpu;
    if (timeline_has_switches(timeline) && slices->current == PART_UNKNOWN)
        slices->current = PART_RUNNING;
}

static void take_reading(struct timeline *timeline, uint64_t time,
                         const struct event_accounting *reading, uint64_t call_start)
{
    struct slices *slices = &timeline->slices;
    /* The poller may lose its CPU between a reading and its date, and the thread reads meanwhile.
     */
    uint64_t setback = excess(timeline->latest.run_time, reading->run_time);
    if (time < slices->read_at ||
        (setback && setback < 2 * LONGEST_SCHEDULER_TICK && slices->has_baseline))
        return;
    timeline->latest = *reading;
    timeline->estimator->read(slices, &timeline->notes, time, reading, call_start);
    if (reading->state != RUN_STATE_ON_CPU)
        return;
    if (reading->run_time < FIRST_STEPS && reading->sleeps == 0)
        timeline->started_at = time;
    slices->sealed_at = slices->since;
}

void timeline_reading(struct timeline *timeline, uint64_t time,
                      const struct event_accounting *reading)
{
    struct event_accounting known = *reading;
    if (known.state == RUN_STATE_OFF_CPU)
        known.state =
            timeline->slices.current == PART_BLOCKED ? RUN_STATE_ASLEEP : RUN_STATE_RUNNABLE;
    take_reading(timeline, time, &known, TIME_NEVER);
}

void timeline_wait(struct timeline *timeline, struct wait *wait)
{
    struct slices *slices = &timeline->slices;
    if (timeline->estimator->saw_wait)
        timeline->estimator->saw_wait(slices, &timeline->notes, wait);
    if (slices->current != PART_BLOCKED || (slices->wait && wait->seen.is_fleeting)) {
        wait_unref(wait);
        return;
    }
    wait_unref(slices->wait);
    slices->wait = wait;
}

static bool stack_goes_on_from(const struct stack *deeper, const struct stack *stack)
{
    uint32_t same = stack_shared_depth(deeper, stack);
    return !deeper->truncated && same + 1 >= stack->depth && deeper->depth >= stack->depth;
}

/* The poller knows who held a lock, and whether the thread was stopped or waiting for a disk. */
static void add_what_was_seen(struct wait *call, const struct wait *seen)
{
    if (!call->seen.peer)
        call->seen.peer = seen->seen.peer;
    if (seen->seen.kind == WAIT_DISK)
        call->seen.kind = WAIT_DISK;
    /* And it has seen inside the function, where the hook has only its name. */
    if (seen->stack && call->stack && stack_goes_on_from(seen->stack, call->stack)) {
        stack_unref(call->stack);
        call->stack = stack_ref(seen->stack);
    }
}

void timeline_call(struct timeline *timeline, uint64_t time, const struct event_call *call,
                   struct wait *wait)
{
    struct slices *slices = &timeline->slices;
    timeline_seen_running(timeline, time, -1);
    take_reading(timeline, time, &call->totals, call->start);
    for (unsigned i = slices->list->len; i-- > 0;) {
        struct slice *slice = slice_at(slices, i);
        /* A sleep's start may have been a guess. */
        bool is_one_sleep =
            slice->kind == SLICE_OWN_WAIT && slice->start + slice_duration(slice) / 2 > call->start;
        if (slice->start + CALL_LEAD < call->start && !is_one_sleep)
            break;
        if (slice->call || (slice->wait && wait_is_stop(slice->wait)))
            continue;
        if (slice->wait)
            add_what_was_seen(wait, slice->wait);
        slice->call = wait_ref(wait);
        slice->woken_at = call->due_at ?: wait->seen.woken_at;
    }
    wait_unref(wait);
}

void timeline_preempted_in(struct timeline *timeline, struct stack *stack)
{
    struct slices *slices = &timeline->slices;
    /* The totals do not show a wait until it has ended. */
    bool may_have_begun = slices->current == PART_RUNNING && !timeline_has_switches(timeline);
    if (slices->current != PART_PREEMPTED && !may_have_begun)
        return;
    stack_unref(slices->preempted_in);
    slices->preempted_in = stack_ref(stack);
}

void timeline_rebase(struct timeline *timeline, uint64_t time)
{
    slices_book_current(&timeline->slices, time);
    timeline->slices.current = PART_RUNNING;
    timeline->slices.has_baseline = false;
}

void timeline_cut(struct timeline *timeline, uint64_t time)
{
    if (timeline->estimator->cut)
        timeline->estimator->cut(&timeline->slices, time);
}

void timeline_close(struct timeline *timeline, uint64_t time, bool is_exact)
{
    struct slices *slices = &timeline->slices;
    bool is_running = slices->current == PART_RUNNING;
    uint64_t vouched = is_exact ? time : MAX(slices->read_at, is_running ? slices->sampled_at : 0);
    /* What the totals lack beyond their usual lag may as well be a wait that has not ended. */
    if (is_running && excess(vouched, slices->since) > timeline->estimator->lag)
        vouched = slices->since + timeline->estimator->lag;
    slices_book_current(slices, MIN(vouched, time));
    slices->current = PART_UNKNOWN;
    slices_book_current(slices, time);
    slices_book_known_wakings(slices, TIME_NEVER);
}

uint64_t timeline_starved_time(const struct timeline *timeline, uint64_t now)
{
    const struct slices *slices = &timeline->slices;
    bool is_starving = slices->current == PART_WAKING || slices->current == PART_PREEMPTED;
    return slices->starved_total + (is_starving ? excess(now, slices->since) : 0);
}
