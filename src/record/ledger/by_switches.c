#include "record/ledger/estimators.h"

void by_switches_switch(struct slices *slices, uint64_t time, const struct event_switch *change)
{
    if (!slices->has_switches)
        return;
    if (slices->current == PART_UNKNOWN)
        slices->current = change->kind == SWITCH_IN ? PART_PREEMPTED : PART_RUNNING;
    slices_book_current(slices, time);
    slices->cpu = change->cpu;
    slices->current = change->kind == SWITCH_IN             ? PART_RUNNING
                      : change->kind == SWITCH_OUT_TO_SLEEP ? PART_BLOCKED
                                                            : PART_PREEMPTED;
}

/* Rebooks up to `amount`, in the latest slices first. Returns how much there was to move. */
static uint64_t move_latest(struct slices *slices, enum part from, enum part to, uint64_t amount)
{
    uint64_t moved = 0;
    for (unsigned i = slices->list->len; moved < amount && i-- > 0;) {
        struct slice *slice = slice_at(slices, i);
        uint64_t piece = MIN(amount - moved, slice->parts[from]);
        slice->parts[from] -= piece;
        slice->parts[to] += piece;
        moved += piece;
    }
    return moved;
}

/* By the switch records, a thread also runs while the host has given its CPU to another guest. */
static void take_back_stolen(struct slices *slices, uint64_t most_run_time)
{
    uint64_t surplus = excess(slices->run_time, most_run_time);
    if (surplus > slices->grain)
        slices->run_time -= move_latest(slices, PART_RUNNING, PART_PREEMPTED, surplus);
}

/*
 * The switch itself is also left out when a thread is preempted, and is then booked as a wait. The
 * totals show it as too little running and too much waiting at once.
 */
static void take_back_preemption(struct slices *slices, const struct event_accounting *reading)
{
    uint64_t amount = MIN(excess(reading->run_time, slices->run_time),
                          excess(slices->run_delay, reading->run_delay));
    uint64_t moved = move_latest(slices, PART_PREEMPTED, PART_RUNNING, amount);
    slices->run_time += moved;
    slices->run_delay -= moved;
    slices->starved_total = excess(slices->starved_total, moved);
}

void by_switches_cut(struct slices *slices, uint64_t time)
{
    if (slices->has_switches && slices->current == PART_RUNNING)
        slices_book_current(slices, time);
}

void by_switches_read(struct slices *slices, uint64_t time, const struct event_accounting *reading)
{
    if (slices->current == PART_UNKNOWN && reading->state == RUN_STATE_ASLEEP)
        slices->current = PART_BLOCKED;
    if (slices->current == PART_BLOCKED && reading->state == RUN_STATE_RUNNABLE &&
        time > slices->since + slices->grain) {
        slices_book_sleep(slices, time - slices->since);
        slices->current = PART_WAKING;
    }

    by_switches_cut(slices, time);
    if (reading->run_delay == ACCOUNTING_UNKNOWN)
        return;
    /* The total of a thread that is running lags, and the records know better. */
    bool is_waiting = slices->current == PART_WAKING || slices->current == PART_PREEMPTED;
    bool lags = slices->has_baseline && reading->state == RUN_STATE_RUNNABLE && !is_waiting;
    if (slices->has_baseline) {
        take_back_preemption(slices, reading);
        take_back_stolen(slices, reading->run_time + (lags ? LONGEST_SCHEDULER_TICK : 0));
    }
    /* A migration credits part of a wait early, so a thread that waits now cannot be squared. */
    if (is_waiting && slices->has_baseline)
        return;
    /* The records leave out the wait between waking and running, and the switch itself. */
    if (slices->has_baseline) {
        uint64_t waking = excess(reading->run_delay, slices->run_delay);
        slices_book_other_wakings(slices, slices_book_known_wakings(slices, waking), 0);
        slices_take_back_sleep(slices, PART_WAKING, excess(reading->run_delay, slices->run_delay));
        slices_book_switching(slices, excess(reading->run_time, slices->run_time));
    }
    slices->run_time = lags ? MAX(slices->run_time, reading->run_time) : reading->run_time;
    slices->has_baseline = true;
    slices->run_delay = reading->run_delay;
    slices->read_at = slices->squared_at = time;
}
