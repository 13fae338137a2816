/* Routes the events about time to each thread's account, and decides when to settle. */
#include "record/ledger/ledger.h"

#include "common/base/clock.h"
#include "record/ledger/estimators.h"
#include "record/ledger/settling.h"

struct loss {
    uint64_t from, to;
};

struct entry {
    const struct thread_info *thread;
    struct ledger *ledger;
    struct account account;
    GList link;
    bool has_told_ongoing;
    uint64_t told_since; /* the start of the ongoing wait last reported */
    uint64_t starved_seen;
    struct loss loss;
};

struct ledger {
    struct event_sink next;
    struct ledger_options options;
    GHashTable *entries; /* of the living threads, by serial */
    GQueue living, dead; /* the dead until they are settled, in the order of their ends */
    struct loss loss;    /* of the kernel's records, which are of no one process */
    bool is_paused;
};

struct ledger *ledger_create(const struct ledger_options *options, struct event_sink next)
{
    struct ledger *ledger = g_new(struct ledger, 1);
    *ledger = (struct ledger){next, *options, g_hash_table_new(NULL, NULL)};
    return ledger;
}

static void release_first(GQueue *entries)
{
    struct entry *entry = g_queue_pop_head_link(entries)->data;
    account_deinit(&entry->account);
    g_free(entry);
}

void ledger_destroy(struct ledger *ledger)
{
    while (ledger->dead.length)
        release_first(&ledger->dead);
    while (ledger->living.length)
        release_first(&ledger->living);
    g_hash_table_unref(ledger->entries);
    g_free(ledger);
}

static struct entry *entry_of(const struct ledger *ledger, const struct thread_info *thread)
{
    return thread ? g_hash_table_lookup(ledger->entries, GUINT_TO_POINTER(thread->serial)) : NULL;
}

static void open_entry(struct ledger *ledger, const struct thread_info *thread)
{
    struct entry *entry = g_new(struct entry, 1);
    *entry = (struct entry){thread, ledger, .link = {entry}};
    slices_init(&entry->account.slices, thread, ledger->options.grain);
    g_queue_push_tail_link(&ledger->living, &entry->link);
    g_hash_table_insert(ledger->entries, GUINT_TO_POINTER(thread->serial), entry);
}

static void close_entry(struct ledger *ledger, struct entry *entry, const struct event *event)
{
    struct slices *slices = &entry->account.slices;
    if (event->origin == ORIGIN_PERF)
        timeline_seen_running(slices, event->time, -1);
    /* Whatever ends a whole process or image leaves its sleepers asleep until then. */
    bool slept_to_the_end = slices->current == PART_BLOCKED && event->origin == ORIGIN_RUNTIME;
    bool just_read = event->time < slices->read_at + slices->grain;
    bool is_exact =
        slices->has_switches ? event->origin == ORIGIN_PERF : slept_to_the_end || just_read;
    timeline_close(slices, entry->thread->end, is_exact);

    g_hash_table_remove(ledger->entries, GUINT_TO_POINTER(entry->thread->serial));
    g_queue_unlink(&ledger->living, &entry->link);
    g_queue_push_tail_link(&ledger->dead, &entry->link);
}

static const char *why_unsampled(const struct ledger *ledger, const struct thread_info *thread)
{
    if (ledger->options.has_perf)
        return thread->has_switches ? "not sampled" : "out of reach of perf events";
    if (!ledger->options.has_timer)
        return ledger->options.no_sampler;
    if (thread->obstacle)
        return thread->obstacle;
    if (thread->process->has_runtime)
        return thread->has_timer ? "not sampled" : "thread started past the hooks";
    return thread->process->obstacle ? thread->process->obstacle : "runtime not loaded";
}

/* The old image's time is settled later, when the process is known by its new one. */
static void end_image(struct entry *entry, uint64_t time)
{
    account_fence(&entry->account,
                  (struct mark){time, .fence = FENCE_EXEC,
                                .unsampled = why_unsampled(entry->ledger, entry->thread)});
}

static void follow_thread(struct ledger *ledger, const struct event *event)
{
    struct entry *entry = entry_of(ledger, event->thread);
    struct event passed = *event;
    if (event->change.kind == TASK_STARTED) {
        open_entry(ledger, event->thread);
    } else if (event->change.kind == TASK_ENDED) {
        close_entry(ledger, entry, event);
        passed.change.run_time = entry->account.slices.run_time;
    } else if (event->change.kind == TASK_EXECED) {
        if (event->process->obstacle) /* so it could not tell of the attempt */
            end_image(entry, event->time);
        if (event->process->threads.length > 1)
            timeline_rebase(&entry->account.slices, event->time);
        if (event->origin == ORIGIN_PERF)
            timeline_seen_running(&entry->account.slices, event->time, -1);
    }
    event_emit(&ledger->next, &passed);
}

static void lose_switches(struct ledger *ledger, uint64_t time)
{
    for (GList *link = ledger->living.head; link; link = link->next) {
        struct entry *entry = link->data;
        if (!entry->thread->has_switches)
            timeline_set_has_switches(&entry->account.slices, false, time);
    }
}

static void accept_throttle(struct ledger *ledger, const struct event *event)
{
    for (GList *link = event->process->threads.head; link; link = link->next) {
        struct account *account = &entry_of(ledger, link->data)->account;
        if (account->slices.list->len || account->slices.current != PART_BLOCKED)
            account_throttle(account, event->time, &event->throttle);
    }
    /* Its threads may have ended between their release and the reading. */
    for (GList *link = ledger->dead.tail; link; link = link->prev) {
        struct entry *entry = link->data;
        if (entry->thread->end < event->throttle.released_after)
            break;
        if (entry->thread->process == event->process)
            account_throttle(&entry->account, event->time, &event->throttle);
    }
}

static void widen(struct loss *loss, const struct event *event)
{
    if (event->lost.since > loss->to + SECOND)
        loss->from = event->lost.since;
    loss->to = event->time;
}

static void accept_loss(struct ledger *ledger, const struct event *event)
{
    if (event->lost.kind == LOSS_MARKERS || event->lost.kind == LOSS_TOUCHES)
        return;
    if (!event->pid)
        widen(&ledger->loss, event);
    for (GList *link = event->process ? event->process->threads.head : NULL; link;
         link = link->next)
        widen(&entry_of(ledger, link->data)->loss, event);
}

static void accept_time(struct ledger *ledger, const struct event *event)
{
    struct entry *entry = entry_of(ledger, event->thread);
    if (!entry)
        return;
    struct slices *slices = &entry->account.slices;
    uint64_t loaded_at = entry->thread->process->loaded_at;
    if (loaded_at > MAX(entry->account.fenced_at, entry->thread->start))
        account_fence(&entry->account, (struct mark){loaded_at, .fence = FENCE_RUNTIME_STARTS});
    switch (event->type) {
    case EVENT_SWITCH:
        by_switches_switch(slices, event->time, &event->context_switch);
        break;
    case EVENT_SAMPLE:
        /* One engine may have caught the other at work, with none of the program's stack. */
        if (!ledger->is_paused && !(event->stack && event->stack->in_sampler))
            account_sample(&entry->account, event, stack_ref(event->stack));
        break;
    case EVENT_WAIT: {
        struct wait *wait = wait_create(&event->wait, stack_ref(event->stack));
        wait->looked_at = event->time;
        timeline_wait(slices, wait);
        entry->has_told_ongoing = false;
        break;
    }
    case EVENT_WAKING:
        timeline_waking(slices, event->time, event->wait.peer);
        break;
    case EVENT_CALL:
        /* The ticks may never fall where it runs, and then no sample tells their period. */
        if (!entry->account.tick && entry->thread->has_timer)
            entry->account.tick = ledger->options.timer_period;
        account_call(&entry->account, event);
        break;
    case EVENT_PREEMPTED_IN:
        if (!ledger->is_paused)
            timeline_preempted_in(slices, event->stack);
        break;
    case EVENT_EXEC_ATTEMPT:
        end_image(entry, event->time);
        break;
    case EVENT_IN_STEP:
        entry->account.in_step = event->in_step;
        break;
    default:
        timeline_reading(slices, event->time, &event->accounting, TIME_NEVER);
        timeline_set_has_switches(slices, entry->thread->has_switches, event->time);
    }
}

static void tell(const struct entry *entry, enum event_type type, const struct stretch *stretch)
{
    const struct thread_info *thread = entry->thread;
    event_emit(&entry->ledger->next,
               &(struct event){type, ORIGIN_RECORDER, stretch->start, thread->process->pid,
                               thread->tid, .stretch = stretch, .process = thread->process,
                               .thread = thread});
}

static void tell_stretch(void *entry, const struct stretch *stretch)
{
    tell(entry, EVENT_STRETCH, stretch);
}

static void settle_entry(struct entry *entry, uint64_t until)
{
    const struct ledger *ledger = entry->ledger;
    const struct process_info *process = entry->thread->process;
    const struct loss *loss = entry->loss.to > ledger->loss.to ? &entry->loss : &ledger->loss;
    struct settling settling = {
        .perf_misses_kernel = ledger->options.perf_misses_kernel && entry->thread->has_switches,
        .has_timer = ledger->options.has_timer && process->has_runtime,
        .awaits_runtime = ledger->options.has_timer && !process->has_runtime && !process->obstacle,
        .unsampled = why_unsampled(ledger, entry->thread),
        .lost_from = loss->from,
        .lost_to = loss->to,
        .emit = tell_stretch,
        .context = entry,
    };
    account_settle(&entry->account, until, &settling);
}

static void tell_ongoing(struct entry *entry)
{
    struct stretch stretch;
    if ((entry->has_told_ongoing && entry->told_since == entry->account.slices.since) ||
        !account_ongoing(&entry->account, &stretch))
        return;
    entry->has_told_ongoing = true;
    entry->told_since = stretch.start;
    tell(entry, EVENT_ONGOING, &stretch);
}

/* The kernel counts throttling when it ends, so a reading may miss it by a whole period. */
static uint64_t doubt_about(const struct entry *entry)
{
    return MIN(2 * entry->thread->process->quota.period, LONGEST_WAIT_FOR_THROTTLING);
}

static void settle_dead(struct ledger *ledger, uint64_t until)
{
    for (struct entry *entry; (entry = g_queue_peek_head(&ledger->dead)) &&
                              entry->thread->end + doubt_about(entry) <= until;) {
        settle_entry(entry, TIME_NEVER);
        release_first(&ledger->dead);
    }
}

static void settle(struct ledger *ledger, uint64_t now)
{
    uint64_t until = excess(now, CORRECTION_WINDOW);
    for (GList *link = ledger->living.head; link; link = link->next) {
        struct entry *entry = link->data;
        struct slices *slices = &entry->account.slices;
        by_switches_cut(slices, until);
        by_switches_cut(slices, now);
        if (slices->list->len)
            settle_entry(entry, excess(until, doubt_about(entry)));
        tell_ongoing(entry);
    }
    settle_dead(ledger, until);
    event_emit(&ledger->next, &(struct event){EVENT_SETTLE, ORIGIN_RECORDER, until});
}

static void restate(struct ledger *ledger)
{
    for (GList *link = ledger->living.head; link; link = link->next) {
        struct entry *entry = link->data;
        entry->has_told_ongoing = false;
        tell_ongoing(entry);
    }
}

static void finish(struct ledger *ledger, uint64_t now)
{
    settle_dead(ledger, TIME_NEVER);
    for (GList *link = ledger->living.head; link; link = link->next) {
        struct entry *entry = link->data;
        timeline_close(&entry->account.slices, now, true);
        settle_entry(entry, TIME_NEVER);
    }
}

void ledger_accept(void *stage, const struct event *event)
{
    struct ledger *ledger = stage;
    switch (event->type) {
    case EVENT_THREAD:
        follow_thread(ledger, event);
        return;
    case EVENT_SETTLE:
        settle(ledger, event->time);
        return;
    case EVENT_SWITCH:
    case EVENT_SAMPLE:
    case EVENT_WAIT:
    case EVENT_WAKING:
    case EVENT_CALL:
    case EVENT_IN_STEP:
    case EVENT_PREEMPTED_IN:
    case EVENT_EXEC_ATTEMPT:
    case EVENT_ACCOUNTING:
        accept_time(ledger, event);
        break;
    case EVENT_THROTTLE:
        if (event->process)
            accept_throttle(ledger, event);
        break;
    case EVENT_LOST:
        accept_loss(ledger, event);
        break;
    case EVENT_SWITCHES_BREAK:
        lose_switches(ledger, event->time);
        break;
    case EVENT_STATE:
        ledger->is_paused = event->state != RECORDING_ACTIVE;
        break;
    case EVENT_RESTATE:
        if (event->share == SHARE_TIME)
            restate(ledger);
        break;
    case EVENT_FINISH:
        finish(ledger, event->time);
        break;
    default:
        break;
    }
    event_emit(&ledger->next, event);
}

uint64_t ledger_recent_starvation(struct ledger *ledger, uint64_t now)
{
    uint64_t total = 0;
    for (GList *link = ledger->living.head; link; link = link->next) {
        struct entry *entry = link->data;
        const struct slices *slices = &entry->account.slices;
        bool is_starving = slices->current == PART_WAKING || slices->current == PART_PREEMPTED;
        uint64_t starved = slices->starved_total + is_starving * excess(now, slices->since);
        total += excess(starved, entry->starved_seen);
        entry->starved_seen = starved;
    }
    return total;
}
