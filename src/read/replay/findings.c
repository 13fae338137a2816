#include "read/replay/findings.h"

#include <math.h>

#include "common/base/text.h"
#include "read/replay/evidence.h"
#include "read/replay/samples.h"
#include "read/replay/tasks.h"

/* Below these, a loss is the ordinary noise of a shared machine. None may be under LONG_WAIT. */
#define LEAST_STARVATION (200 * MILLISECOND)
#define LEAST_STARVED_SHARE 0.3
#define LEAST_THROTTLING (50 * MILLISECOND)
#define LEAST_LOCK_WAIT (100 * MILLISECOND)
#define LEAST_LOCK_SHARE 0.1
#define LEAST_STEAL (100 * MILLISECOND)
#define LEAST_STEAL_SHARE 0.1

#define MOST_OF_A_KIND 20

static const struct own_schema gap_schema = {"Gap",
                                             "{marker.name}: {marker.data.evidence}",
                                             DISPLAY_CHART | DISPLAY_TABLE | DISPLAY_TIMELINE,
                                             {{"evidence", "Evidence"},
                                              {"nice", "Nice value", "integer"},
                                              {"policy", "Policy"},
                                              {"cpus", "CPUs allowed"}}};

static char *duration_text(uint64_t duration)
{
    return text_from_milliseconds((double)duration / MILLISECOND);
}

static char *quota_text(const struct past_process *process)
{
    if (!process->last.quota_allowance)
        return g_strdup("its cgroup had used up its CPU quota");
    g_autofree char *allowance = duration_text(process->last.quota_allowance);
    g_autofree char *period = duration_text(process->last.quota_period);
    return g_strdup_printf("its cgroup may use %s of CPU time in every %s", allowance, period);
}

static void mark_gap(struct replay *replay, const struct past_thread *thread,
                     const struct past_stretch *gap)
{
    struct own_marker marker = {.schema = &gap_schema, .start = gap->start, .end = gap->end};
    g_autofree char *evidence = NULL;
    if (gap->activity == ACTIVITY_STARVED) {
        marker.name = "Starved";
        marker.category = CATEGORY_STARVED;
        evidence =
            evidence_explain(replay->evidence, thread, &(struct interval){gap->start, gap->end}, 1)
                .text;
    } else if (gap->activity == ACTIVITY_THROTTLED) {
        marker.name = "Throttled";
        marker.category = CATEGORY_THROTTLED;
        evidence = quota_text(thread->process);
    } else {
        marker.name = "Stopped";
        marker.category = CATEGORY_STOPPED;
        evidence = g_strdup(gap->wait.kind == WAIT_TRACED ? "by a debugger" : "by a signal");
    }
    marker.values[0] = value_string("evidence", evidence);
    const struct event_priority *priority = past_thread_priority(thread, gap->end);
    if (priority) {
        marker.values[1] = value_number("nice", priority->nice);
        marker.values[2] = value_string("policy", policy_name(priority->policy));
        marker.values[3] = value_string("cpus", priority->cpus);
    }
    replay_add_marker(replay, thread->index, &marker);
    profile_thread_at(replay->profile, thread->index)->starts_visible = true;
}

void findings_mark_gaps(struct replay *replay)
{
    FOR_EACH(const struct gap, gap, replay->gaps)
        mark_gap(replay, gap->thread, &gap->stretch);
}

static uint64_t cpu_wanted(const struct course *course)
{
    const uint64_t *in = course->time_in;
    return in[ACTIVITY_RUNNING] + in[ACTIVITY_STARVED] + in[ACTIVITY_THROTTLED];
}

static uint64_t lifetime(const struct course *course)
{
    uint64_t total = 0;
    for (int activity = 0; activity < ACTIVITY_COUNT; activity++)
        total += course->time_in[activity];
    return total;
}

/* Each of these gives the time that a thread lost, if that is worth a finding, and otherwise 0. */

static uint64_t starved_time(const struct course *course)
{
    uint64_t starved = course->time_in[ACTIVITY_STARVED];
    bool is_much =
        starved >= LEAST_STARVATION && starved >= LEAST_STARVED_SHARE * cpu_wanted(course);
    bool is_long = course->longest[ACTIVITY_STARVED] >= LEAST_STARVATION;
    /* Under a quota the two cannot be told apart exactly, and the quota is the cause. */
    return (is_much || is_long) && starved > course->time_in[ACTIVITY_THROTTLED] ? starved : 0;
}

static uint64_t throttled_time(const struct course *course)
{
    uint64_t throttled = course->time_in[ACTIVITY_THROTTLED];
    return throttled >= LEAST_THROTTLING ? throttled : 0;
}

static uint64_t stopped_time(const struct course *course)
{
    return course->time_in[ACTIVITY_STOPPED] >= LONG_WAIT ? course->time_in[ACTIVITY_STOPPED] : 0;
}

static uint64_t lock_time(const struct course *course)
{
    uint64_t time = course->lock_time;
    return time >= LEAST_LOCK_WAIT && time >= LEAST_LOCK_SHARE * lifetime(course) ? time : 0;
}

/* Each of these says what follows the thread's name, or gives NULL if the evidence clears it. */

static char *starved_text(struct replay *replay, const struct past_thread *thread, const char *lost,
                          const char *life)
{
    struct explanation explanation =
        evidence_explain(replay->evidence, thread, (const void *)thread->course->starvation->data,
                         thread->course->starvation->len);
    g_autofree char *evidence = explanation.text;
    /* Many brief waits beside an idle CPU are the cost of waking up, and no shortage. */
    if (explanation.spare_cpus >= 0.5 &&
        thread->course->longest[ACTIVITY_STARVED] < LEAST_STARVATION)
        return NULL;
    return g_strdup_printf("wanted a CPU and had none for %s of %s: %s.", lost, life, evidence);
}

static char *throttled_text(struct replay *replay G_GNUC_UNUSED, const struct past_thread *thread,
                            const char *lost, const char *life)
{
    g_autofree char *quota = quota_text(thread->process);
    return g_strdup_printf("was throttled for %s of %s: %s.", lost, life, quota);
}

static char *stopped_text(struct replay *replay G_GNUC_UNUSED, const struct past_thread *thread,
                          const char *lost, const char *life)
{
    return g_strdup_printf("was stopped by %s for %s of %s.",
                           thread->course->was_traced ? "a debugger" : "a signal", lost, life);
}

static char *lock_text(struct replay *replay, const struct past_thread *thread, const char *lost,
                       const char *life)
{
    const struct past_stretch *longest = &thread->course->longest_lock_wait;
    const struct past_thread *holder =
        g_hash_table_lookup(replay->threads_by_id, GINT_TO_POINTER(longest->wait.holder_tid));
    if (!longest->wait.object)
        return g_strdup_printf("waited for locks for %s of %s.", lost, life);
    g_autofree char *title = holder ? past_thread_title(holder) : g_strdup("another thread");
    g_autofree char *duration = duration_text(longest->end - longest->start);
    return g_strdup_printf(
        "waited for locks for %s of %s: the longest wait, %s, was for %s, held at first by %s.",
        lost, life, duration, longest->wait.object, title);
}

static const struct kind {
    const char *name;
    uint64_t (*loss)(const struct course *course);
    char *(*text)(struct replay *replay, const struct past_thread *thread, const char *lost,
                  const char *life);
    bool is_per_process; /* it befalls all threads alike, so the worst stands for the rest */
} kinds[] = {
    {"starved", starved_time, starved_text, false},
    {"throttled", throttled_time, throttled_text, true},
    {"stopped", stopped_time, stopped_text, true},
    {"lock", lock_time, lock_text, false},
};

static int compare_worst_first(const void *left, const void *right, void *context)
{
    const struct kind *kind = context;
    const struct past_thread *first = *(void *const *)left, *second = *(void *const *)right;
    uint64_t a = kind->loss(first->course), b = kind->loss(second->course);
    return a > b ? -1 : a < b;
}

static bool add_finding(struct replay *replay, const struct kind *kind,
                        const struct past_thread *thread)
{
    g_autofree char *lost = duration_text(kind->loss(thread->course));
    g_autofree char *life = duration_text(lifetime(thread->course));
    g_autofree char *rest = kind->text(replay, thread, lost, life);
    if (!rest)
        return false;
    g_autofree char *title = past_thread_title(thread);
    g_autofree char *text = g_strconcat(title, " ", rest, NULL);
    profile_add_finding(
        replay->profile,
        &(struct profile_finding){kind->name, thread->process->last.pid, thread->last.tid,
                                  (double)kind->loss(thread->course) / MILLISECOND, text});
    profile_thread_at(replay->profile, thread->index)->starts_visible = true;
    return true;
}

static void add_kind(struct replay *replay, const struct kind *kind)
{
    g_autoptr(GPtrArray) threads = g_ptr_array_new();
    for (unsigned i = 0; i < replay->thread_list->len; i++) {
        struct past_thread *thread = replay->thread_list->pdata[i];
        if (thread->course && kind->loss(thread->course))
            g_ptr_array_add(threads, thread);
    }
    g_ptr_array_sort_with_data(threads, compare_worst_first, (void *)kind);

    g_autoptr(GHashTable) processes = g_hash_table_new(NULL, NULL);
    unsigned added = 0, passed_over = 0;
    for (unsigned i = 0; i < threads->len; i++) {
        const struct past_thread *thread = threads->pdata[i];
        if (kind->is_per_process && !g_hash_table_add(processes, thread->process))
            continue;
        if (added < MOST_OF_A_KIND)
            added += add_finding(replay, kind, thread);
        else
            passed_over++;
    }
    if (passed_over)
        profile_add_fact(replay->profile, "Findings not listed", kind->name, "%u smaller ones",
                         passed_over);
}

static void add_steal(struct replay *replay)
{
    struct steal steal = evidence_steal(replay->evidence);
    if (steal.stolen < LEAST_STEAL || steal.stolen < LEAST_STEAL_SHARE * steal.wanted)
        return;
    g_autofree char *lost = duration_text(steal.stolen);
    g_autofree char *text = g_strdup_printf("The hypervisor gave %s of this machine's CPU time to "
                                            "other guests, %.0f%% of what its CPUs "
                                            "wanted. Threads show that time as starved.",
                                            lost, 100.0 * steal.stolen / steal.wanted);
    profile_add_finding(
        replay->profile,
        &(struct profile_finding){"steal", 0, 0, (double)steal.stolen / MILLISECOND, text});
}

static int compare_costliest_first(const void *left, const void *right)
{
    const struct profile_finding *a = left, *b = right;
    return a->ms > b->ms ? -1 : a->ms < b->ms;
}

void findings_add(struct replay *replay)
{
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        add_kind(replay, &kinds[i]);
    add_steal(replay);
    g_array_sort(replay->profile->findings, compare_costliest_first);
}
