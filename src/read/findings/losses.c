/* Time that threads lost to other tasks, a quota, a stop, a lock or the hypervisor. */
#include "common/base/text.h"
#include "read/findings/course.h"
#include "read/findings/evidence.h"
#include "read/findings/findings.h"
#include "read/past/own_marker.h"
#include "read/past/tasks.h"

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

struct losses {
    struct past *past;
    struct evidence *evidence;
    GPtrArray *courses; /* by a thread's index; NULL if it is too brief for a gap or a finding */
};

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

static void mark_gap(struct losses *losses, const struct past_thread *thread,
                     const struct past_stretch *gap)
{
    struct own_marker marker = {.schema = &gap_schema, .start = gap->start, .end = gap->end};
    g_autofree char *evidence = NULL;
    if (gap->activity == ACTIVITY_STARVED) {
        marker.name = "Starved";
        marker.category = CATEGORY_STARVED;
        evidence =
            evidence_explain(losses->evidence, thread, &(struct interval){gap->start, gap->end}, 1)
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
    past_add_marker(losses->past, thread->index, &marker);
    profile_thread_at(losses->past->profile, thread->index)->starts_visible = true;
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

static char *starved_text(struct losses *losses, const struct course *course, const char *lost,
                          const char *life)
{
    struct explanation explanation =
        evidence_explain(losses->evidence, course->thread, (const void *)course->starvation->data,
                         course->starvation->len);
    g_autofree char *evidence = explanation.text;
    /* Many brief waits beside an idle CPU are the cost of waking up, and no shortage. */
    if (explanation.spare_cpus >= 0.5 && course->longest[ACTIVITY_STARVED] < LEAST_STARVATION)
        return NULL;
    return g_strdup_printf("wanted a CPU and had none for %s of %s: %s.", lost, life, evidence);
}

static char *throttled_text(struct losses *losses G_GNUC_UNUSED, const struct course *course,
                            const char *lost, const char *life)
{
    g_autofree char *quota = quota_text(course->thread->process);
    return g_strdup_printf("was throttled for %s of %s: %s.", lost, life, quota);
}

static char *stopped_text(struct losses *losses G_GNUC_UNUSED, const struct course *course,
                          const char *lost, const char *life)
{
    return g_strdup_printf("was stopped by %s for %s of %s.",
                           course->was_traced ? "a debugger" : "a signal", lost, life);
}

static char *lock_text(struct losses *losses, const struct course *course, const char *lost,
                       const char *life)
{
    const struct past_stretch *longest = &course->longest_lock_wait;
    const struct past_thread *holder =
        g_hash_table_lookup(losses->past->threads_by_id, GINT_TO_POINTER(longest->wait.holder_tid));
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
    char *(*text)(struct losses *losses, const struct course *course, const char *lost,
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
    uint64_t a = kind->loss(*(void *const *)left), b = kind->loss(*(void *const *)right);
    return a > b ? -1 : a < b;
}

static bool add_finding(struct losses *losses, const struct kind *kind, const struct course *course)
{
    const struct past_thread *thread = course->thread;
    g_autofree char *lost = duration_text(kind->loss(course));
    g_autofree char *life = duration_text(lifetime(course));
    g_autofree char *rest = kind->text(losses, course, lost, life);
    if (!rest)
        return false;
    g_autofree char *title = past_thread_title(thread);
    g_autofree char *text = g_strconcat(title, " ", rest, NULL);
    profile_add_finding(losses->past->profile,
                        &(struct profile_finding){kind->name, thread->process->last.pid,
                                                  thread->last.tid,
                                                  (double)kind->loss(course) / MILLISECOND, text});
    profile_thread_at(losses->past->profile, thread->index)->starts_visible = true;
    return true;
}

static void add_kind(struct losses *losses, const struct kind *kind)
{
    g_autoptr(GPtrArray) courses = g_ptr_array_new();
    for (unsigned i = 0; i < losses->courses->len; i++) {
        struct course *course = losses->courses->pdata[i];
        if (course && kind->loss(course))
            g_ptr_array_add(courses, course);
    }
    g_ptr_array_sort_with_data(courses, compare_worst_first, (void *)kind);

    g_autoptr(GHashTable) processes = g_hash_table_new(NULL, NULL);
    unsigned added = 0, passed_over = 0;
    for (unsigned i = 0; i < courses->len; i++) {
        const struct course *course = courses->pdata[i];
        if (kind->is_per_process && !g_hash_table_add(processes, course->thread->process))
            continue;
        if (added < MOST_OF_A_KIND)
            added += add_finding(losses, kind, course);
        else
            passed_over++;
    }
    if (passed_over)
        profile_add_fact(losses->past->profile, "Findings not listed", kind->name,
                         "%u smaller ones", passed_over);
}

static void add_steal(struct losses *losses)
{
    struct steal steal = evidence_steal(losses->evidence);
    if (steal.stolen < LEAST_STEAL || steal.stolen < LEAST_STEAL_SHARE * steal.wanted)
        return;
    g_autofree char *lost = duration_text(steal.stolen);
    g_autofree char *text = g_strdup_printf("The hypervisor gave %s of this machine's CPU time to "
                                            "other guests, %.0f%% of what its CPUs "
                                            "wanted. Threads show that time as starved.",
                                            lost, 100.0 * steal.stolen / steal.wanted);
    profile_add_finding(
        losses->past->profile,
        &(struct profile_finding){"steal", 0, 0, (double)steal.stolen / MILLISECOND, text});
}

static void *create(struct past *past)
{
    struct losses losses = {past, evidence_create(past),
                            g_ptr_array_new_with_free_func(course_destroy)};
    return g_memdup2(&losses, sizeof losses);
}

static void destroy(void *self)
{
    struct losses *losses = self;
    evidence_destroy(losses->evidence);
    g_ptr_array_unref(losses->courses);
    g_free(losses);
}

/* A history can hold a million brief threads, whose courses would outweigh it. */
static void begin(void *self)
{
    struct losses *losses = self;
    for (unsigned i = 0; i < losses->past->thread_list->len; i++) {
        const struct past_thread *thread = losses->past->thread_list->pdata[i];
        bool is_brief = thread->end - thread->cursor < LONG_WAIT;
        if (thread->index != PROFILE_NONE)
            g_ptr_array_add(losses->courses, is_brief ? NULL : course_create(thread));
    }
}

static void read_entry(void *losses, const struct entry_header *entry)
{
    evidence_read(((struct losses *)losses)->evidence, entry);
}

static void add_stretch(void *self, const struct past_thread *thread,
                        const struct past_stretch *stretch)
{
    struct losses *losses = self;
    evidence_note_stretch(losses->evidence, thread, stretch);
    if (losses->courses->pdata[thread->index])
        course_add(losses->courses->pdata[thread->index], losses->past, stretch);
}

static void finish(void *self)
{
    struct losses *losses = self;
    evidence_finish(losses->evidence);
    for (unsigned i = 0; i < losses->courses->len; i++) {
        struct course *course = losses->courses->pdata[i];
        if (!course)
            continue;
        course_close(course);
        FOR_EACH(const struct past_stretch, gap, course->gaps)
            mark_gap(losses, course->thread, gap);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        add_kind(losses, &kinds[i]);
    add_steal(losses);
}

const struct consumer losses_consumer = {create,      NULL,   begin,  read_entry,
                                         add_stretch, finish, destroy};
