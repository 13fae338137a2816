/* Keeps the list of watched tasks, and decides whose turn it is. */
#include "record/poller/poller.h"

#include "record/poller/watch.h"

/* A thread that has run this recently is looked at in every round. */
#define ACTIVE_SPAN (200 * MILLISECOND)

/* Idle threads take turns, so that their cost stays the same however many there are. */
#define LOOK_SPACING (400 * MICROSECOND)
#define LONGEST_LOOK_PERIOD SECOND
#define CHECK_SPACING (4 * MILLISECOND)
#define SHORTEST_CHECK_PERIOD (40 * MILLISECOND)

/* A sleep may go unseen in a long pause, but only one that is a small part of the calm before it.
 */
#define CALM_PER_PAUSE 20
#define LONGEST_PAUSE (60 * MILLISECOND)

/* These lie together, so that a round does not touch the threads whose turn has not come. */
struct turn {
    uint64_t due;
    struct thread_watch *watch;
    bool lacks_switches;
};

static struct turn *turn_at(const struct poller *poller, unsigned index)
{
    return &g_array_index(poller->turns, struct turn, index);
}

static void *find(GHashTable *table, int32_t id)
{
    return g_hash_table_lookup(table, GINT_TO_POINTER(id));
}

struct poller *poller_create(const struct event_sink *sink)
{
    struct poller *poller = g_new0(struct poller, 1);
    poller->sink = *sink;
    poller->threads_by_id = g_hash_table_new(NULL, NULL);
    poller->processes_by_id = g_hash_table_new(NULL, NULL);
    poller->cgroups = g_hash_table_new(g_str_hash, g_str_equal);
    poller->turns = g_array_new(false, false, sizeof(struct turn));
    discovery_init(&poller->discovery, poller->threads_by_id, poller->processes_by_id, sink);
    poller_find_own_cgroup(poller);
    poller->exits = exits_open();
    return poller;
}

void poller_set_note_taker(struct poller *poller, struct note_taker taker)
{
    poller->note_taker = taker;
}

void poller_destroy(struct poller *poller)
{
    for (unsigned i = 0; i < poller->turns->len; i++)
        thread_watch_destroy(turn_at(poller, i)->watch);
    g_array_unref(poller->turns);
    for (GList *link; (link = g_queue_pop_head_link(&poller->processes));)
        process_watch_destroy(link->data);
    for (GList *link; (link = g_queue_pop_head_link(&poller->ended_processes));)
        process_watch_destroy(link->data);
    shared_cgroup_release(poller->own_cgroup);
    discovery_deinit(&poller->discovery);
    g_hash_table_unref(poller->threads_by_id);
    g_hash_table_unref(poller->processes_by_id);
    g_hash_table_unref(poller->cgroups);
    exits_close(poller->exits);
    pipe_ends_deinit(&poller->pipes);
    g_free(poller->mounts);
    g_free(poller);
}

static void watch_process(struct poller *poller, const struct process_info *process)
{
    const struct process_watch *parent = find(poller->processes_by_id, process->parent_pid);
    struct process_watch *watch = g_new(struct process_watch, 1);
    *watch = (struct process_watch){
        .info = process,
        .link = {watch},
        .pid = process->pid,
        .pidfd = -1,
        .counted_at = process->start,
        .cpu_time = process->existed ? process_cpu_time(process->pid) : 0,
    };
    if (parent && parent->cgroup && !process->existed)
        watch->cgroup = g_rc_box_acquire(parent->cgroup);
    g_queue_push_tail_link(&poller->processes, &watch->link);
    g_hash_table_insert(poller->processes_by_id, GINT_TO_POINTER(process->pid), watch);
}

static void follow_process(struct poller *poller, const struct process_info *process,
                           enum task_change change)
{
    struct process_watch *watch = find(poller->processes_by_id, process->pid);
    if (change == TASK_STARTED) {
        watch_process(poller, process);
    } else if (change == TASK_EXECED) {
        watch->argument_attempts = watch->stack_start = 0;
    } else if (change == TASK_ENDED) {
        watch->info = NULL;
        watch->ended_at = process->end;
        watch->needs_status = !process->has_wait_status;
        g_hash_table_remove(poller->processes_by_id, GINT_TO_POINTER(process->pid));
        g_queue_unlink(&poller->processes, &watch->link);
        g_queue_push_tail_link(&poller->ended_processes, &watch->link);
    }
}

static void follow_thread(struct poller *poller, const struct thread_info *thread,
                          enum task_change change)
{
    if (change == TASK_STARTED) {
        struct thread_watch *watch = g_new(struct thread_watch, 1);
        *watch = (struct thread_watch){
            .info = thread,
            .process = find(poller->processes_by_id, thread->process->pid),
            .turn = poller->turns->len,
            .sleeps = ACCOUNTING_UNKNOWN,
        };
        poller_stir(poller, thread->start);
        g_array_append_vals(poller->turns, &(struct turn){.watch = watch}, 1);
        g_hash_table_insert(poller->threads_by_id, GINT_TO_POINTER(thread->tid), watch);
    } else if (change == TASK_EXECED) {
        struct thread_watch *watch = find(poller->threads_by_id, thread->tid);
        g_clear_pointer(&watch->whereabouts, whereabouts_destroy);
    } else if (change == TASK_ENDED) {
        struct thread_watch *watch = find(poller->threads_by_id, thread->tid);
        g_hash_table_remove(poller->threads_by_id, GINT_TO_POINTER(thread->tid));
        turn_at(poller, poller->turns->len - 1)->watch->turn = watch->turn;
        g_array_remove_index_fast(poller->turns, watch->turn);
        thread_watch_destroy(watch);
    }
}

static void notice_run(struct poller *poller, const struct event *event)
{
    struct thread_watch *watch = find(poller->threads_by_id, event->tid);
    if (!watch)
        return;
    if (event->type == EVENT_SWITCH) {
        watch->has_switched = true;
        watch->is_asleep = event->context_switch.kind == SWITCH_OUT_TO_SLEEP;
        watch->is_preempted = event->context_switch.kind == SWITCH_OUT_PREEMPTED;
        watch->recorded_sleeps += watch->is_asleep;
        if (event->context_switch.kind != SWITCH_IN)
            return;
    }
    watch->is_in_seen_sleep = false;
    turn_at(poller, watch->turn)->due = 0;
}

static void recall_sample(struct poller *poller, const struct event *event)
{
    const struct thread_watch *watch = find(poller->threads_by_id, event->tid);
    if (!watch || !event->stack || event->stack->in_sampler || !event->sample.snapshot)
        return;
    if (watch->peeks)
        peeks_note_sample(watch->peeks, event);
    if (watch->whereabouts)
        whereabouts_note_sample(watch->whereabouts, event);
}

void poller_accept(struct poller *poller, const struct event *event)
{
    switch (event->type) {
    case EVENT_PROCESS:
        follow_process(poller, event->process, event->change.kind);
        break;
    case EVENT_THREAD:
        follow_thread(poller, event->thread, event->change.kind);
        break;
    case EVENT_SAMPLE:
    case EVENT_CALL:
    case EVENT_SWITCH:
        if (event->type == EVENT_SWITCH || event->origin == ORIGIN_RUNTIME)
            notice_run(poller, event);
        if (event->type == EVENT_SAMPLE)
            recall_sample(poller, event);
        break;
    case EVENT_MARKER:
    case EVENT_COUNTER:
        if (event->origin == ORIGIN_RUNTIME) /* a ring of markers wakes nobody when it fills */
            poller_stir(poller, event->time);
        break;
    case EVENT_SWITCHES_BREAK:
    case EVENT_SWITCHES_WHOLE:
        for (unsigned i = 0; i < poller->turns->len; i++)
            turn_at(poller, i)->due = 0;
        poller->discovery.wants_scan = true;
        break;
    default:
        break;
    }
}

uint64_t poller_pause(const struct poller *poller, uint64_t now)
{
    uint64_t period =
        CLAMP(excess(now, poller->stirred_at) / CALM_PER_PAUSE, POLL_PERIOD, LONGEST_PAUSE);
    /* At random, so as not to fall into step with the program. */
    return period * g_random_double_range(0.7, 1.3);
}

/* When it must next be looked at, if nothing is heard of it meanwhile. */
static uint64_t next_look(const struct poller *poller, const struct thread_watch *watch)
{
    if (watch->info->has_switches) {
        bool has_news = watch->has_switched || !watch->looked_at ||
                        (watch->is_asleep && !watch->is_in_seen_sleep);
        return has_news ? 0 : TIME_NEVER;
    }
    if (!watch->is_in_seen_sleep || watch->looked_at < watch->active_at + ACTIVE_SPAN)
        return 0;
    uint64_t period = MIN(poller->turns->len * LOOK_SPACING, LONGEST_LOOK_PERIOD);
    return watch->looked_at + excess(period, POLL_PERIOD / 2);
}

/* Of its priority, and of whether it has been woken but has not yet run. */
static uint64_t next_check(const struct poller *poller, const struct thread_watch *watch)
{
    bool is_idle = watch->is_in_seen_sleep && watch->active_at < watch->checked_at + POLL_PERIOD &&
                   watch->info->tid != watch->process->pid;
    uint64_t others = is_idle ? poller->turns->len : poller->processes.length / 2;
    return watch->checked_at + MAX(others * CHECK_SPACING, SHORTEST_CHECK_PERIOD);
}

static void take_turn(struct poller *poller, struct turn *turn, uint64_t now, bool is_thorough)
{
    struct thread_watch *watch = turn->watch;
    bool is_checked = is_thorough || now >= next_check(poller, watch);
    if (now >= next_look(poller, watch) || is_checked)
        thread_watch_look(poller, watch, is_checked);
    if (is_checked)
        thread_watch_check_priority(poller, watch, now);
    watch->process->has_run |= !watch->is_in_seen_sleep || watch->active_at >= now;
    turn->lacks_switches = !watch->info->has_switches;
    turn->due =
        watch->is_in_seen_sleep ? MIN(next_look(poller, watch), next_check(poller, watch)) : 0;
}

void poller_poll(struct poller *poller, uint64_t now, bool is_thorough)
{
    poll_cgroups(poller, now);
    bool some_lack_switches = false;
    for (unsigned i = 0; i < poller->turns->len; i++) {
        struct turn *turn = turn_at(poller, i);
        if (is_thorough || now >= turn->due)
            take_turn(poller, turn, now, is_thorough);
        some_lack_switches |= turn->lacks_switches;
    }
    poll_processes(poller, now);
    discovery_poll(&poller->discovery, now, some_lack_switches);
}

void poller_resume(struct poller *poller, uint64_t now)
{
    for (unsigned i = 0; i < poller->turns->len; i++)
        thread_watch_prolong_stop(poller, turn_at(poller, i)->watch, now);
}

void poller_look_at_zombie(struct poller *poller, int32_t pid)
{
    struct thread_watch *watch = find(poller->threads_by_id, pid);
    if (watch && !watch->info->has_switches)
        thread_watch_look(poller, watch, true);
}

bool poller_was_throttled(const struct poller *poller, uint64_t since)
{
    return poller->own_cgroup->throttled_at >= since;
}

const struct cgroup *poller_cgroup_of(struct poller *poller, int32_t pid)
{
    struct process_watch *watch = find(poller->processes_by_id, pid);
    if (watch)
        process_watch_find_cgroup(poller, watch, clock_now());
    return watch && watch->cgroup ? &watch->cgroup->cgroup : NULL;
}

struct discovery *poller_discovery(struct poller *poller)
{
    return &poller->discovery;
}
