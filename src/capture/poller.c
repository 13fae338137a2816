/* Keeps the list of watched tasks, and decides whose turn it is. */
#include "capture/poller_watch.h"

/* A thread that has run this recently is looked at in every round. */
#define ACTIVE_SPAN (200 * MILLISECOND)

/* Idle threads take turns, so that their cost stays the same however many there are. */
#define LOOK_SPACING (150 * MICROSECOND)
#define LONGEST_LOOK_PERIOD (100 * MILLISECOND)
#define CHECK_SPACING (2 * MILLISECOND)
#define SHORTEST_CHECK_PERIOD (40 * MILLISECOND)

/* A sleep may go unseen in a long pause, but only one that is a small part of the calm before it.
 */
#define CALM_PER_PAUSE 20
#define LONGEST_PAUSE (30 * MILLISECOND)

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
    poller->object = g_string_new(NULL);
    discovery_init(&poller->discovery, poller->threads_by_id, poller->processes_by_id, sink);
    poller_find_own_cgroup(poller);
    return poller;
}

void poller_destroy(struct poller *poller)
{
    for (GList *link; (link = g_queue_pop_head_link(&poller->threads));)
        thread_watch_destroy(link->data);
    for (GList *link; (link = g_queue_pop_head_link(&poller->processes));)
        process_watch_destroy(link->data);
    for (GList *link; (link = g_queue_pop_head_link(&poller->ended_processes));)
        process_watch_destroy(link->data);
    shared_cgroup_release(poller->own_cgroup);
    discovery_deinit(&poller->discovery);
    g_hash_table_unref(poller->threads_by_id);
    g_hash_table_unref(poller->processes_by_id);
    g_hash_table_unref(poller->cgroups);
    g_string_free(poller->object, true);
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

void poller_process_changed(struct poller *poller, const struct process_info *process,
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

void poller_thread_changed(struct poller *poller, const struct thread_info *thread,
                           enum task_change change)
{
    if (change == TASK_STARTED) {
        struct thread_watch *watch = g_new(struct thread_watch, 1);
        *watch = (struct thread_watch){
            .info = thread,
            .process = find(poller->processes_by_id, thread->process->pid),
            .link = {watch},
            .sleeps = ACCOUNTING_UNKNOWN,
        };
        poller_stir(poller, thread->start);
        g_queue_push_tail_link(&poller->threads, &watch->link);
        g_hash_table_insert(poller->threads_by_id, GINT_TO_POINTER(thread->tid), watch);
    } else if (change == TASK_ENDED) {
        struct thread_watch *watch = find(poller->threads_by_id, thread->tid);
        g_hash_table_remove(poller->threads_by_id, GINT_TO_POINTER(thread->tid));
        g_queue_unlink(&poller->threads, &watch->link);
        thread_watch_destroy(watch);
    }
}

void poller_notice(struct poller *poller, int32_t tid)
{
    struct thread_watch *watch = find(poller->threads_by_id, tid);
    if (watch)
        watch->is_in_seen_sleep = false;
}

void poller_stir(struct poller *poller, uint64_t time)
{
    poller->stirred_at = MAX(poller->stirred_at, time);
}

uint64_t poller_pause(const struct poller *poller, uint64_t now)
{
    uint64_t period =
        CLAMP(excess(now, poller->stirred_at) / CALM_PER_PAUSE, POLL_PERIOD, LONGEST_PAUSE);
    /* At random, so as not to fall into step with the program. */
    return period * g_random_double_range(0.7, 1.3);
}

static bool needs_look(const struct poller *poller, const struct thread_watch *watch, uint64_t now)
{
    const struct thread_info *thread = watch->info;
    if (thread->has_switches)
        return thread->switches != watch->switches || !watch->looked_at ||
               (thread->is_asleep && !watch->is_in_seen_sleep);
    uint64_t period = MIN(poller->threads.length * LOOK_SPACING, LONGEST_LOOK_PERIOD);
    return !watch->is_in_seen_sleep || now < watch->active_at + ACTIVE_SPAN ||
           now + POLL_PERIOD / 2 >= watch->looked_at + period;
}

static bool needs_check(const struct poller *poller, const struct thread_watch *watch, uint64_t now)
{
    bool is_idle = watch->is_in_seen_sleep && watch->active_at < watch->checked_at &&
                   watch->info->tid != watch->process->pid;
    uint64_t period =
        is_idle ? poller->threads.length * CHECK_SPACING : poller->processes.length * CHECK_SPACING;
    return now >= watch->checked_at + MAX(period, SHORTEST_CHECK_PERIOD);
}

void poller_poll(struct poller *poller, uint64_t now, bool is_thorough)
{
    poll_cgroups(poller, now);
    bool some_lack_switches = false;
    for (GList *link = poller->threads.head; link; link = link->next) {
        struct thread_watch *watch = link->data;
        bool is_checked = is_thorough || needs_check(poller, watch, now);
        if (needs_look(poller, watch, now) || (is_checked && watch->is_in_seen_sleep))
            thread_watch_look(poller, watch, is_checked);
        if (is_checked)
            thread_watch_check_priority(poller, watch, now);
        watch->process->has_run |= !watch->is_in_seen_sleep || watch->active_at >= now;
        some_lack_switches |= !watch->info->has_switches;
    }
    poll_processes(poller, now);
    discovery_poll(&poller->discovery, now, some_lack_switches);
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
