#include "record/ledger/timeline.h"

#include "record/ledger/estimators.h"

void timeline_set_has_switches(struct slices *slices, bool has_switches, uint64_t time)
{
    if (has_switches == slices->has_switches)
        return;
    by_switches_cut(slices, time);
    slices->has_switches = has_switches;
    if (!has_switches) {
        slices->read_at = time;
        slices->last_read =
            (struct event_accounting){slices->run_time, .sleeps = ACCOUNTING_UNKNOWN};
        slices->has_taken_over = true;
    } else if (slices->current != PART_BLOCKED) {
        slices_book_current(slices, time);
        slices->current = PART_UNKNOWN;
    }
}

void timeline_seen_running(struct slices *slices, uint64_t time, int cpu)
{
    slices->sampled_at = time;
    if (cpu >= 0)
        slices->cpu = cpu;
    if (slices->has_switches && slices->current == PART_UNKNOWN)
        slices->current = PART_RUNNING;
}

void timeline_reading(struct slices *slices, uint64_t time, const struct event_accounting *given,
                      uint64_t call_start)
{
    struct event_accounting reading = *given;
    if (reading.state == RUN_STATE_OFF_CPU)
        reading.state = slices->current == PART_BLOCKED ? RUN_STATE_ASLEEP : RUN_STATE_RUNNABLE;
    /* The poller may lose its CPU between a reading and its date, and the thread reads meanwhile.
     */
    uint64_t setback = excess(slices->last_read.run_time, reading.run_time);
    if (time < slices->read_at || (setback && setback < 2 * LONGEST_SCHEDULER_TICK &&
                                   slices->has_baseline && !slices->has_taken_over))
        return;
    if (slices->has_switches)
        by_switches_read(slices, time, &reading);
    else
        by_totals_read(slices, time, &reading, call_start);
    slices->last_read = reading;
    if (reading.state != RUN_STATE_ON_CPU)
        return;
    if (reading.run_time < FIRST_STEPS && reading.sleeps == 0)
        slices->started_at = time;
    slices->sealed_at = slices->since;
}

void timeline_wait(struct slices *slices, struct wait *wait)
{
    if (slices->current != PART_BLOCKED || (slices->wait && wait->seen.is_fleeting)) {
        wait_unref(wait);
        return;
    }
    wait_unref(slices->wait);
    slices->wait = wait;
}

void timeline_waking(struct slices *slices, uint64_t time, uint32_t waker)
{
    struct wait *old = slices->wait;
    if (slices->current != PART_BLOCKED || !old || !waker || old->seen.kind == WAIT_DISK)
        return;
    /* The history may have the old one already. */
    slices->wait = wait_create(&old->seen, stack_ref(old->stack));
    slices->wait->looked_at = old->looked_at;
    slices->wait->seen.waker = waker;
    slices->wait->seen.woken_at = time;
    wait_unref(old);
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

void timeline_call(struct slices *slices, uint64_t time, const struct event_call *call,
                   struct wait *wait)
{
    timeline_seen_running(slices, time, -1);
    timeline_reading(slices, time, &call->totals, call->start);
    for (unsigned i = slices->list->len; i-- > 0;) {
        struct slice *slice = slice_at(slices, i);
        /* A sleep's start may have been a guess. */
        uint64_t lead = slice->kind == SLICE_OWN_WAIT ? TIME_NEVER : CALL_LEAD;
        if (excess(call->start, slice->start) > MIN(lead, slice_duration(slice) / 2))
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

void timeline_preempted_in(struct slices *slices, struct stack *stack)
{
    /* The totals do not show a wait until it has ended. */
    bool may_have_begun = slices->current == PART_RUNNING && !slices->has_switches;
    if (slices->current != PART_PREEMPTED && !may_have_begun)
        return;
    stack_unref(slices->preempted_in);
    slices->preempted_in = stack_ref(stack);
}

void timeline_rebase(struct slices *slices, uint64_t time)
{
    slices_book_current(slices, time);
    slices->current = PART_RUNNING;
    slices->has_baseline = false;
}

void timeline_close(struct slices *slices, uint64_t time, bool is_exact)
{
    bool is_running = slices->current == PART_RUNNING;
    uint64_t vouched = is_exact ? time : MAX(slices->read_at, is_running ? slices->sampled_at : 0);
    /* What the totals lack beyond their usual lag may as well be a wait that has not ended. */
    if (is_running && !slices->has_switches)
        vouched = MIN(vouched, slices->since + 2 * LONGEST_SCHEDULER_TICK);
    slices_book_current(slices, MIN(vouched, time));
    slices->current = PART_UNKNOWN;
    slices_book_current(slices, time);
    slices_book_known_wakings(slices, TIME_NEVER);
}
