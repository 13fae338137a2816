/* Time that threads lost to other tasks, a quota, a stop, a lock or the hypervisor. */
#include "common/base/text.h"
#include "read/findings/course.h"
#include "read/findings/evidence.h"
#include "read/findings/findings.h"
#include "read/history_decoder/own_marker.h"
#include "read/history_decoder/tasks.h"
#include "read/history_decoder/waits.h"

/* Below these, a loss is the ordinary noise of a shared machine. None may be under LONG_WAIT. */
#define LEAST_STARVATION (200 * MILLISECOND)
#define LEAST_STARVED_SHARE 0.3
#define LEAST_THROTTLING (50 * MILLISECOND)
#define LEAST_LOCK_WAIT (100 * MILLISECOND)
#define LEAST_LOCK_SHARE 0.1
#define LEAST_STEAL (100 * MILLISECOND)
#define LEAST_STEAL_SHARE 0.1

#define MOST_OF_A_KIND 5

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

static char *lock_text(struct losses *losses G_GNUC_UNUSED, const struct course *course,
                       const char *lost, const char *life)
{
    const struct past_stretch *longest = &course->longest_lock_wait;
    g_autofree char *lock = past_wait_title(&longest->wait);
    if (longest->is_likeness)
        return g_strdup_printf("waited for locks for %s of %s, in brief waits such as for %s.",
                               lost, life, lock);
    const struct past_thread *holder = longest->wait.peer ?: longest->wait.waker;
    g_autofree char *title = holder ? past_thread_title(holder) : g_strdup("another thread");
    g_autofree char *duration = duration_text(longest->end - longest->start);
    return g_strdup_printf(
        "waited for locks for %s of %s: the longest wait, %s, was for %s, held at %s by %s.", lost,
        life, duration, lock, longest->wait.peer ? "first" : "last", title);
}

/* Each of these gives a text that is the same for threads whose loss has the same cause. */

static char *starved_cause(const struct course *course)
{
    const struct event_priority *is = past_thread_priority(course->thread, TIME_NEVER);
    return is && (is->nice || is->policy)
               ? g_strdup_printf("%d %d %s", is->nice, is->policy, is->cpus)
               : g_strdup(is ? is->cpus : "");
}

static char *throttled_cause(const struct course *course)
{
    return quota_text(course->thread->process);
}

static char *stopped_cause(const struct course *course)
{
    return g_strdup_printf("%d %" G_GUINT64_FORMAT, course->was_traced,
                           course->time_in[ACTIVITY_STOPPED] / (5 * LONG_WAIT));
}

static char *lock_cause(const struct course *course)
{
    return g_strdup_printf("%u %s", course->thread->process->last.serial,
                           course->longest_lock_wait.wait.object ?: "");
}

static const struct kind {
    const char *name;
    uint64_t (*loss)(const struct course *course);
    char *(*text)(struct losses *losses, const struct course *course, const char *lost,
                  const char *life);
    char *(*cause)(const struct course *course);
} kinds[] = {
    {"starved", starved_time, starved_text, starved_cause},
    {"throttled", throttled_time, throttled_text, throttled_cause},
    {"stopped", stopped_time, stopped_text, stopped_cause},
    {"lock", lock_time, lock_text, lock_cause},
};

static int compare_worst_first(const void *left, const void *right, void *context)
{
    const struct kind *kind = context;
    uint64_t a = kind->loss(*(void *const *)left), b = kind->loss(*(void *const *)right);
    return a > b ? -1 : a < b;
}

/* The threads that suffered from one cause. The worst stands for the rest. */
struct group {
    const struct course *worst;
    char *text;
    unsigned others;
    uint64_t loss_of_others;
};

static void add_finding(struct losses *losses, const struct kind *kind, const struct group *group)
{
    const struct past_thread *thread = group->worst->thread;
    g_autofree char *title = past_thread_title(thread),
                    *lost = duration_text(group->loss_of_others);
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "%s %s", title, group->text);
    if (group->others)
        g_string_append_printf(text, " %u other thread%s lost %s in the same way.", group->others,
                               group->others == 1 ? "" : "s", lost);
    profile_add_finding(
        losses->past->profile,
        &(struct profile_finding){kind->name, thread->process->last.pid, thread->last.tid,
                                  (double)kind->loss(group->worst) / MILLISECOND, text->str});
    profile_thread_at(losses->past->profile, thread->index)->starts_visible = true;
}

static void group_destroy(void *group)
{
    g_free(((struct group *)group)->text);
    g_free(group);
}

static GPtrArray *group_by_cause(struct losses *losses, const struct kind *kind,
                                 const GPtrArray *courses)
{
    GPtrArray *groups = g_ptr_array_new_with_free_func(group_destroy);
    g_autoptr(GHashTable) by_cause = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (unsigned i = 0; i < courses->len; i++) {
        const struct course *course = courses->pdata[i];
        g_autofree char *cause = kind->cause(course);
        struct group *group = g_hash_table_lookup(by_cause, cause);
        if (group) {
            group->others++;
            group->loss_of_others += kind->loss(course);
            continue;
        }
        g_autofree char *lost = duration_text(kind->loss(course));
        g_autofree char *life = duration_text(lifetime(course));
        struct group first = {course, kind->text(losses, course, lost, life)};
        if (first.text) {
            g_ptr_array_add(groups, group = g_memdup2(&first, sizeof first));
            g_hash_table_insert(by_cause, g_steal_pointer(&cause), group);
        }
    }
    return groups;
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
    g_autoptr(GPtrArray) groups = group_by_cause(losses, kind, courses);
    for (unsigned i = 0; i < MIN(groups->len, MOST_OF_A_KIND); i++)
        add_finding(losses, kind, groups->pdata[i]);
    if (groups->len > MOST_OF_A_KIND)
        profile_add_fact(losses->past->profile, "Findings not listed", kind->name,
                         "%u smaller ones", groups->len - MOST_OF_A_KIND);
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
        course_add(losses->courses->pdata[thread->index], stretch);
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
