/* Time that threads lost to other tasks, a quota, a stop, a lock or the hypervisor. */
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

static const struct fixed_schema gap_schema = {GAP_SCHEMA,
                                               "{marker.name}: {marker.data.evidence}",
                                               DISPLAY_CHART | DISPLAY_TABLE,
                                               {{"evidence", "Evidence"},
                                                {"nice", "Nice value", "integer"},
                                                {"policy", "Policy"},
                                                {"cpus", "CPUs allowed"}}};

struct losses {
    struct past *past;
    struct evidence *evidence;
    GPtrArray *courses; /* by a thread's index; NULL if it is too brief for a gap or a finding */
};

static void add_quota(struct profile *profile, const struct past_process *process)
{
    ADD_CLUE(profile, CLUE_QUOTA, .amount = to_milliseconds(process->last.quota_allowance));
    ADD_CLUE(profile, CLUE_PERIOD, .amount = to_milliseconds(process->last.quota_period));
}

static void mark_gap(struct losses *losses, const struct past_thread *thread,
                     const struct past_stretch *gap)
{
    struct own_marker marker = {.schema = &gap_schema, .start = gap->start, .end = gap->end};
    struct profile *profile = losses->past->profile;
    if (gap->activity == ACTIVITY_STARVED) {
        marker.name = "Starved";
        marker.category = CATEGORY_STARVED;
        evidence_explain(losses->evidence, thread, &(struct interval){gap->start, gap->end}, 1);
    } else if (gap->activity == ACTIVITY_THROTTLED) {
        marker.name = "Throttled";
        marker.category = CATEGORY_THROTTLED;
        add_quota(profile, thread->process);
    } else {
        marker.name = "Stopped";
        marker.category = CATEGORY_STOPPED;
        ADD_CLUE(profile, gap->wait.kind == WAIT_TRACED ? CLUE_DEBUGGER : CLUE_SIGNAL);
    }
    marker.values[0] = value_clues("evidence", profile);
    const struct event_priority *priority = past_thread_priority(thread, gap->end);
    if (priority) {
        marker.values[1] = value_number("nice", priority->nice);
        marker.values[2] = value_string("policy", policy_name(priority->policy));
        marker.values[3] = value_string("cpus", priority->cpus);
    }
    past_add_marker(losses->past, thread->index, &marker);
    profile_thread_at(profile, thread->index)->starts_visible = true;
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

/* Many brief waits beside an idle CPU are the cost of waking up, and no shortage. */
static bool is_cost_of_waking(struct losses *losses, const struct course *course)
{
    return course->longest[ACTIVITY_STARVED] < LEAST_STARVATION &&
           evidence_spare_cpus(losses->evidence, course->thread,
                               (const void *)course->starvation->data,
                               course->starvation->len) >= 0.5;
}

/* Each of these adds the clues to a loss. */

static void starved_clues(struct losses *losses, const struct course *course)
{
    evidence_explain(losses->evidence, course->thread, (const void *)course->starvation->data,
                     course->starvation->len);
}

static void throttled_clues(struct losses *losses, const struct course *course)
{
    add_quota(losses->past->profile, course->thread->process);
}

static void stopped_clues(struct losses *losses, const struct course *course)
{
    ADD_CLUE(losses->past->profile, course->was_traced ? CLUE_DEBUGGER : CLUE_SIGNAL);
}

static void lock_clues(struct losses *losses, const struct course *course)
{
    struct profile *profile = losses->past->profile;
    const struct past_stretch *longest = &course->longest_lock_wait;
    const struct past_thread *holder = longest->wait.peer ?: longest->wait.waker;
    g_autofree char *lock = past_wait_title(&longest->wait);
    ADD_CLUE(profile, longest->is_likeness ? CLUE_BRIEF_WAITS : CLUE_LONGEST_WAIT, .name = lock,
             .amount = to_milliseconds(longest->end - longest->start));
    if (holder && !longest->is_likeness)
        ADD_CLUE(profile, longest->wait.peer ? CLUE_HOLDER : CLUE_RELEASER, holder->index);
}

/* Each of these gives a key that is the same for threads whose loss has the same cause. */

static char *starved_cause(const struct course *course)
{
    const struct event_priority *is = past_thread_priority(course->thread, TIME_NEVER);
    return is && (is->nice || is->policy)
               ? g_strdup_printf("%d %d %s", is->nice, is->policy, is->cpus)
               : g_strdup(is ? is->cpus : "");
}

static char *throttled_cause(const struct course *course)
{
    const struct entry_process *process = &course->thread->process->last;
    return g_strdup_printf("%" G_GUINT64_FORMAT " %" G_GUINT64_FORMAT, process->quota_allowance,
                           process->quota_period);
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
    enum finding_kind is;
    uint64_t (*loss)(const struct course *course);
    void (*add_clues)(struct losses *losses, const struct course *course);
    char *(*cause)(const struct course *course);
} kinds[] = {
    {FINDING_STARVED, starved_time, starved_clues, starved_cause},
    {FINDING_THROTTLED, throttled_time, throttled_clues, throttled_cause},
    {FINDING_STOPPED, stopped_time, stopped_clues, stopped_cause},
    {FINDING_LOCK, lock_time, lock_clues, lock_cause},
};

static int compare_worst_first(const void *left, const void *right, void *context)
{
    const struct kind *kind = context;
    uint64_t a = kind->loss(*(void *const *)left), b = kind->loss(*(void *const *)right);
    return COMPARE(b, a);
}

/* The threads that suffered from one cause. The worst stands for the rest. */
struct group {
    const struct course *worst;
    unsigned others;
    uint64_t loss_of_others;
};

static void add_finding(struct losses *losses, const struct kind *kind, const struct group *group)
{
    struct profile *profile = losses->past->profile;
    const struct past_thread *thread = group->worst->thread;
    ADD_CLUE(profile, CLUE_SUBJECT, thread->index,
             .amount = to_milliseconds(lifetime(group->worst)));
    kind->add_clues(losses, group->worst);
    if (group->others)
        ADD_CLUE(profile, CLUE_FELLOWS, .number = group->others,
                 to_milliseconds(group->loss_of_others));
    past_add_finding(losses->past, kind->is, thread, kind->loss(group->worst));
    profile_thread_at(profile, thread->index)->starts_visible = true;
}

static GPtrArray *group_by_cause(struct losses *losses, const struct kind *kind,
                                 const GPtrArray *courses)
{
    GPtrArray *groups = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) by_cause = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    FOR_EACH_POINTER(const struct course, course, courses) {
        g_autofree char *cause = kind->cause(course);
        struct group *group = g_hash_table_lookup(by_cause, cause);
        if (group) {
            group->others++;
            group->loss_of_others += kind->loss(course);
        } else if (kind->is != FINDING_STARVED || !is_cost_of_waking(losses, course)) {
            g_ptr_array_add(groups, group = g_memdup2(&(struct group){course}, sizeof *group));
            g_hash_table_insert(by_cause, g_steal_pointer(&cause), group);
        }
    }
    return groups;
}

static void add_kind(struct losses *losses, const struct kind *kind)
{
    g_autoptr(GPtrArray) courses = g_ptr_array_new();
    FOR_EACH_POINTER(struct course, course, losses->courses) {
        if (course && kind->loss(course))
            g_ptr_array_add(courses, course);
    }
    g_ptr_array_sort_with_data(courses, compare_worst_first, (void *)kind);
    g_autoptr(GPtrArray) groups = group_by_cause(losses, kind, courses);
    for (unsigned i = 0; i < MIN(groups->len, MOST_OF_A_KIND); i++)
        add_finding(losses, kind, groups->pdata[i]);
    if (groups->len > MOST_OF_A_KIND)
        profile_add_fact(losses->past->profile, "Findings not listed", finding_kind_name(kind->is),
                         "%u smaller ones", groups->len - MOST_OF_A_KIND);
}

static void add_steal(struct losses *losses)
{
    struct steal steal = evidence_steal(losses->evidence);
    if (steal.stolen < LEAST_STEAL || steal.stolen < LEAST_STEAL_SHARE * steal.wanted)
        return;
    ADD_CLUE(losses->past->profile, CLUE_SHARE, .amount = (double)steal.stolen / steal.wanted);
    past_add_finding(losses->past, FINDING_STEAL, NULL, steal.stolen);
}

static void *create(struct past *past)
{
    return kept_struct(past->keeper, struct losses, past, evidence_create(past),
                       kept_list(past->keeper, NULL));
}

/* A history can hold a million brief threads, whose courses would outweigh it. */
static void begin(void *self)
{
    struct losses *losses = self;
    FOR_EACH_THREAD(losses->past) {
        bool is_brief = thread->end - thread->cursor < LONG_WAIT;
        if (thread->index != PROFILE_NONE)
            g_ptr_array_add(losses->courses,
                            is_brief ? NULL : course_create(losses->past->keeper, thread));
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
    FOR_EACH_POINTER(struct course, course, losses->courses) {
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

const struct consumer losses_consumer = {create, NULL, begin, read_entry, add_stretch, finish};
