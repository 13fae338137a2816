/* Tells each process of its cgroup's quota and throttling, reading each cgroup once. */
#include <string.h>

#include "record/poller/watch.h"

#define QUOTA_CHECK_PERIOD (500 * MILLISECOND)

static void shared_cgroup_clear(void *data)
{
    struct shared_cgroup *shared = data;
    g_hash_table_remove(shared->poller->cgroups, shared->membership);
    cgroup_deinit(&shared->cgroup);
    g_free(shared->membership);
}

void shared_cgroup_release(struct shared_cgroup *shared)
{
    if (shared)
        g_rc_box_release_full(shared, shared_cgroup_clear);
}

static void refresh(struct shared_cgroup *shared, uint64_t now)
{
    if (now >= shared->next_quota_check) {
        cgroup_read_quota(&shared->cgroup);
        shared->next_quota_check = now + QUOTA_CHECK_PERIOD;
    }
    shared->throttle = cgroup_read_throttling(&shared->cgroup, clock_now());
    if (shared->throttle.duration)
        shared->throttled_at = shared->cgroup.read_at;
}

static struct shared_cgroup *acquire(struct poller *poller, const char *membership, uint64_t now)
{
    struct shared_cgroup *shared = g_hash_table_lookup(poller->cgroups, membership);
    if (shared)
        return g_rc_box_acquire(shared);
    if (!poller->mounts)
        g_file_get_contents("/proc/self/mountinfo", &poller->mounts, NULL, NULL);

    shared = g_rc_box_new0(struct shared_cgroup);
    shared->poller = poller;
    shared->membership = g_strdup(membership);
    cgroup_init(&shared->cgroup, membership, poller->mounts ? poller->mounts : "");
    refresh(shared, now);
    g_hash_table_insert(poller->cgroups, shared->membership, shared);
    return shared;
}

void poller_find_own_cgroup(struct poller *poller)
{
    char text[PROC_TEXT_SIZE];
    proc_read(text, sizeof text, "/proc/self/cgroup");
    poller->own_cgroup = acquire(poller, text, clock_now());
}

void process_watch_find_cgroup(struct poller *poller, struct process_watch *watch, uint64_t now)
{
    char text[PROC_TEXT_SIZE];
    if (kept_file_read(&watch->membership, text, sizeof text, "/proc/%d/cgroup", watch->pid) <= 0)
        return;
    struct shared_cgroup *shared = acquire(poller, text, now);
    shared_cgroup_release(watch->cgroup);
    watch->cgroup = shared;

    const struct event_quota *quota = &shared->cgroup.quota;
    if (memcmp(quota, &watch->info->quota, sizeof *quota) != 0)
        poller_emit(
            poller,
            (struct event){.type = EVENT_QUOTA, .time = now, .pid = watch->pid, .quota = *quota});
}

static void tell_throttled(struct poller *poller, const GQueue *processes)
{
    for (GList *link = processes->head; link; link = link->next) {
        const struct process_watch *watch = link->data;
        const struct shared_cgroup *shared = watch->cgroup;
        if (shared && shared->throttle.duration)
            poller_emit(poller, (struct event){.type = EVENT_THROTTLE,
                                               .time = shared->throttled_at,
                                               .pid = watch->pid,
                                               .throttle = shared->throttle});
    }
}

void poll_cgroups(struct poller *poller, uint64_t now)
{
    bool some_were_throttled = false;
    GHashTableIter cgroups;
    g_hash_table_iter_init(&cgroups, poller->cgroups);
    for (struct shared_cgroup *shared; g_hash_table_iter_next(&cgroups, NULL, (void **)&shared);) {
        refresh(shared, now);
        some_were_throttled |= shared->throttle.duration > 0;
    }
    if (some_were_throttled) {
        poller_stir(poller, now);
        tell_throttled(poller, &poller->processes);
        tell_throttled(poller, &poller->ended_processes);
    }
}
