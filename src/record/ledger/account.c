#include "record/ledger/account.h"

/* A time modulo this is as good as random. */
#define PRIME 1009

void account_deinit(struct account *account)
{
    slices_deinit(&account->slices);
    g_clear_pointer(&account->throttlings, g_array_unref);
}

void account_sample(struct account *account, const struct event *event, struct stack *stack)
{
    timeline_seen_running(&account->slices, event->time, event->sample.cpu);
    const struct event_sample *sample = &event->sample;
    struct mark mark = {
        .time = event->time, .period = sample->period, .spacing = sample->tick, .stack = stack};
    struct slices *slices = &account->slices;
    if (event->origin == ORIGIN_PERF) {
        axis_add(&slices->axes[AXIS_PERF], mark);
        return;
    }
    /* A thread that pauses can miss a few ticks by chance. One that never paused cannot. */
    bool is_past_chance = event->time - account->timer_sampled_at < sample->period / 4 * 5 ||
                          sample->lateness >= MOST_TICKS_MISSED * sample->tick;
    if (sample->lateness > event->time - account->called_at) {
        mark.period = sample->tick; /* it was not held back through a call that has returned */
    } else if (sample->lateness_cause != LATE_FOR_NO_KNOWN_REASON || is_past_chance) {
        mark.lateness = sample->lateness;
        mark.period -= sample->lateness;
        if (sample->lateness)
            account->held_back_until = event->time;
        mark.knows_lateness = sample->lateness_cause == LATE_FOR_SYSTEM_CALL;
    }
    account->timer_sampled_at = event->time;
    account->tick = sample->tick;
    mark.pace = slices->run_time < slices->in_bursts_until ? sample->tick : 0;
    axis_add(&account->slices.axes[AXIS_TIMER], mark);
}

void account_fence(struct account *account, struct mark fence)
{
    axis_add(&account->slices.axes[AXIS_TIMER], fence);
    account->fenced_at = fence.time;
}

static void add_running_call(struct account *account, const struct event *event, uint64_t weight)
{
    axis_add(&account->slices.axes[AXIS_TIMER],
             (struct mark){event->time, .pace = weight, weight, .is_of_call = true,
                           .stack = stack_ref(event->stack)});
}

/* The ticks miss most of what it costs to sleep and wake, but the totals around a call have it. */
static void weigh_running_in_call(struct account *account, const struct event *event)
{
    const struct event_call *call = event->wait.call;
    if (!account->tick || call->running > DEAREST_SLEEP)
        return;
    axis_drop_since(&account->slices.axes[AXIS_TIMER], call->start);
    /* At random, or the first call would always be the one, and those that take turns never. */
    uint64_t lot = account->tick * (event->time % PRIME) / PRIME;
    if (!account->running_until_mark)
        account->running_until_mark = lot;
    if ((account->running_until_mark -= call->running) > 0)
        return;
    add_running_call(account, event, account->tick);
    account->running_until_mark += account->tick / 2 + lot;
}

void account_call(struct account *account, const struct event *event)
{
    const struct event_call *call = event->wait.call;
    struct slices *slices = &account->slices;
    account->called_at = event->time;
    if (call->stands_for_running) {
        add_running_call(account, event, call->weight);
        return;
    }
    struct wait *wait = wait_create(&event->wait, stack_ref(event->stack));
    if (call->weight) {
        slices_note_call(slices, event->wait.system_call);
        struct pool_sums *sums = &account->pool.sums;
        *(call->stands_for_starved ? &sums->picked_awake : &sums->picked_asleep) += call->weight;
        unsigned length = slices_class_of(slices, event->time - call->start);
        axis_add(&slices->axes[call->stands_for_starved ? AXIS_STARVED : length],
                 (struct mark){event->time, .pace = call->weight, call->weight, .is_of_call = true,
                               .wait = wait});
        return;
    }
    bool has_slept = call->totals.sleeps != account->sleeps_after_call;
    account->sleeps_after_call = call->totals.sleeps;
    weigh_running_in_call(account, event);
    timeline_call(&account->slices, event->time, call, wait);
    if (account->tick && has_slept)
        rhythm_note(&account->rhythm, account->tick, event->time, call->totals.run_time);
}

void account_throttle(struct account *account, uint64_t time, const struct event_throttle *throttle)
{
    if (!account->throttlings)
        account->throttlings = g_array_new(false, false, sizeof(struct throttling));
    struct throttling throttling = {
        .from = excess(throttle->released_after, throttle->duration + POLL_PERIOD),
        .to = time,
        .left = throttle->duration,
    };
    g_array_append_val(account->throttlings, throttling);
}
