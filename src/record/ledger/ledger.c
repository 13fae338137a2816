/* Routes the events about time to each thread's account, and decides when to settle. */
#include "common/base/clock.h"
#include "record/ledger/tasks.h"

/* Run delay and throttling are read a few looks after the time that they are about. */
#define CORRECTION_WINDOW (40 * MILLISECOND)

/* How long a dead task is kept for its exit status, and to recognise repeats of its birth. */
#define LINGER SECOND

struct ledger *ledger_create(const struct ledger_options *options,
                             const struct ledger_observer *observer)
{
    struct ledger *ledger = g_new0(struct ledger, 1);
    ledger->options = *options;
    ledger->observer = *observer;
    ledger->threads = g_hash_table_new(NULL, NULL);
    ledger->processes = g_hash_table_new(NULL, NULL);
    return ledger;
}

void ledger_destroy(struct ledger *ledger)
{
    while (!g_queue_is_empty(&ledger->dead))
        tasks_release(ledger, g_queue_pop_head_link(&ledger->dead)->data);
    while (!g_queue_is_empty(&ledger->living))
        tasks_release(ledger, g_queue_pop_head_link(&ledger->living)->data);
    g_hash_table_unref(ledger->threads);
    g_hash_table_unref(ledger->processes);
    g_free(ledger);
}

static void lose_switches(struct ledger *ledger, const struct event *event)
{
    ledger->switches_are_broken |= event->pid == 0;
    for (GList *link = ledger->living.head; link; link = link->next) {
        struct thread *thread = link->data;
        if (event->pid == 0 || event->pid == thread->info.process->pid) {
            timeline_lose_switches(&thread->account.timeline, event->time);
            thread->info.has_switches = thread->saw_switch = false;
        }
    }
}

static void accept_reading(struct thread *thread, const struct event *event)
{
    struct timeline *timeline = &thread->account.timeline;
    timeline_reading(timeline, event->time, &event->accounting);
    if (thread->saw_switch && !timeline->has_switches) {
        timeline_gain_switches(timeline, event->time);
        thread->info.has_switches = true;
    }
}

static void accept_throttle(struct ledger *ledger, const struct event *event)
{
    struct process *process = tasks_living_process(ledger, event->pid);
    for (GList *link = process ? process->threads.head : NULL; link; link = link->next) {
        struct account *account = &((struct thread *)link->data)->account;
        if (account->timeline.slices->len || account->timeline.current != PART_BLOCKED)
            account_throttle(account, event->time, &event->throttle);
    }
    /* Its threads may have ended between their release and the reading. */
    for (GList *link = ledger->dead.tail; link; link = link->prev) {
        struct thread *thread = link->data;
        if (thread->is_settled || thread->info.end < event->throttle.released_after)
            break;
        if (thread->info.process->pid == event->pid)
            account_throttle(&thread->account, event->time, &event->throttle);
    }
}

static void accept_loss(struct ledger *ledger, const struct event *event)
{
    if (event->lost.kind == LOSS_MARKERS)
        return;
    if (event->lost.since > ledger->lost_to + LINGER)
        ledger->lost_from = event->lost.since;
    ledger->lost_to = event->time;
}

static void accept_time(struct ledger *ledger, const struct event *event, struct stack *stack)
{
    struct thread *thread = tasks_living_thread(ledger, event->tid);
    if (!thread) {
        stack_unref(stack);
        return;
    }
    struct timeline *timeline = &thread->account.timeline;
    switch (event->type) {
    case EVENT_SWITCH:
        timeline_switch(timeline, event->time, &event->context_switch);
        thread->saw_switch = !ledger->switches_are_broken;
        thread->info.switches++;
        thread->info.sleeps += event->context_switch.kind == SWITCH_OUT_TO_SLEEP;
        break;
    case EVENT_SAMPLE:
        account_sample(&thread->account, event, stack);
        break;
    case EVENT_WAIT:
        timeline_wait(timeline, wait_create(&event->wait, stack), event->wait.period);
        thread->has_told_ongoing = false;
        break;
    default:
        accept_reading(thread, event);
    }
    thread->info.is_asleep = timeline->current == PART_BLOCKED;
}

void ledger_accept(struct ledger *ledger, const struct event *event, struct stack *stack)
{
    switch (event->type) {
    case EVENT_SWITCH:
    case EVENT_SAMPLE:
    case EVENT_WAIT:
    case EVENT_ACCOUNTING:
        accept_time(ledger, event, stack);
        break;
    case EVENT_THROTTLE:
        accept_throttle(ledger, event);
        break;
    case EVENT_LOST:
        accept_loss(ledger, event);
        break;
    case EVENT_SWITCHES_BREAK:
        lose_switches(ledger, event);
        break;
    case EVENT_SWITCHES_WHOLE:
        ledger->switches_are_broken = false;
        break;
    default:
        tasks_accept(ledger, event);
    }
}

struct emission {
    const struct ledger *ledger;
    struct thread *thread;
};

static void emit_stretch(void *context, const struct stretch *stretch)
{
    const struct emission *emission = context;
    const struct ledger_observer *observer = &emission->ledger->observer;
    observer->stretch(observer->context, &emission->thread->info, stretch);
}

static const char *why_unsampled(const struct ledger *ledger, const struct thread *thread)
{
    const struct process *process = (const struct process *)thread->info.process;
    if (thread->info.has_switches || (!ledger->options.has_perf && process->info.has_runtime))
        return "not sampled";
    if (ledger->options.has_perf)
        return "out of reach of perf events";
    if (process->unsampled)
        return process->unsampled;
    return ledger->options.has_timer ? "runtime not loaded" : "perf events denied";
}

static void settle_thread(struct ledger *ledger, struct thread *thread, uint64_t until)
{
    struct emission emission = {ledger, thread};
    struct settling settling = {
        .perf_misses_kernel = ledger->options.perf_misses_kernel && thread->info.has_switches,
        .has_timer = ledger->options.has_timer && thread->info.process->has_runtime,
        .unsampled = why_unsampled(ledger, thread),
        .lost_from = ledger->lost_from,
        .lost_to = ledger->lost_to,
        .emit = emit_stretch,
        .context = &emission,
    };
    account_settle(&thread->account, until, &settling);
}

static void tell_ongoing(struct ledger *ledger, struct thread *thread)
{
    struct stretch stretch;
    if ((thread->has_told_ongoing && thread->told_since == thread->account.timeline.since) ||
        !account_ongoing(&thread->account, &stretch))
        return;
    thread->has_told_ongoing = true;
    thread->told_since = stretch.start;
    ledger->observer.ongoing(ledger->observer.context, &thread->info, &stretch);
}

static void settle_dead(struct ledger *ledger, uint64_t until)
{
    for (GList *link = ledger->dead.head; link; link = link->next) {
        struct thread *thread = link->data;
        if (!thread->is_settled && thread->info.end <= until) {
            settle_thread(ledger, thread, TIME_NEVER);
            account_deinit(&thread->account);
            thread->is_settled = true;
        }
    }
}

uint64_t ledger_settle(struct ledger *ledger, uint64_t now)
{
    uint64_t until = excess(now, CORRECTION_WINDOW);
    for (GList *link = ledger->living.head; link; link = link->next) {
        struct thread *thread = link->data;
        struct timeline *timeline = &thread->account.timeline;
        timeline_cut(timeline, until);
        timeline_cut(timeline, now);
        if (timeline->slices->len)
            settle_thread(ledger, thread, until);
        tell_ongoing(ledger, thread);
    }

    settle_dead(ledger, until);
    const struct thread *oldest;
    while ((oldest = g_queue_peek_head(&ledger->dead)) && oldest->info.end + LINGER < now)
        tasks_release(ledger, g_queue_pop_head_link(&ledger->dead)->data);
    return until;
}

void ledger_restate(struct ledger *ledger)
{
    for (GList *link = ledger->living.head; link; link = link->next) {
        struct thread *thread = link->data;
        ledger->observer.thread(ledger->observer.context, &thread->info, TASK_CHANGED);
        thread->has_told_ongoing = false;
        tell_ongoing(ledger, thread);
    }
}

void ledger_finish(struct ledger *ledger, uint64_t now)
{
    settle_dead(ledger, TIME_NEVER);
    for (GList *link = ledger->living.head; link; link = link->next) {
        struct thread *thread = link->data;
        timeline_close(&thread->account.timeline, now, true);
        settle_thread(ledger, thread, TIME_NEVER);
        ledger->observer.thread(ledger->observer.context, &thread->info, TASK_CHANGED);
    }
}

unsigned ledger_living_processes(const struct ledger *ledger)
{
    return ledger->living_processes;
}

unsigned ledger_living_threads(const struct ledger *ledger)
{
    return ledger->living.length;
}

uint64_t ledger_recent_starvation(struct ledger *ledger, uint64_t now)
{
    uint64_t total = 0;
    for (GList *link = ledger->living.head; link; link = link->next) {
        struct thread *thread = link->data;
        uint64_t starved = timeline_starved_time(&thread->account.timeline, now);
        total += excess(starved, thread->starved_seen);
        thread->starved_seen = starved;
    }
    return total;
}

uint64_t ledger_run_time(const struct thread_info *thread)
{
    return ((const struct thread *)thread)->account.timeline.run_time;
}
