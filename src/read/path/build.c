#include "read/path/build.h"

#include <math.h>
#include <stdlib.h>

#include "common/base/order.h"
#include "read/path/lives.h"
#include "read/profile/targets.h"

/* The ends of jobs are dated roughly, so more than fit may seem to run for this share of the time.
 */
#define OVERLAP_SHARE 0.02
/* A compiler's driver runs up to three commands that write a file. */
#define FEWEST_TARGETS 4
#define LONGEST_CHAIN 16
#define LONGEST_SEARCH 4096

struct finder {
    const struct profile *profile;
    struct build *build;
    uint32_t *parents;
    GArray *starts, *ends; /* of the jobs that take a slot, ascending */
};

/* The process whose children have most to gain from running side by side. */
static uint32_t find_leader(const struct profile *profile, const uint32_t *parents)
{
    g_autofree double *totals = g_new0(double, profile->processes->len + 1);
    g_autofree double *longest = g_new0(double, profile->processes->len + 1);
    uint32_t leader = PROFILE_NONE;
    double most = 0;
    for (uint32_t i = profile->processes->len; i-- > 0;) {
        const struct profile_process *process = profile_process_at(profile, i);
        if (totals[i] - longest[i] > most) {
            most = totals[i] - longest[i];
            leader = i;
        }
        if (parents[i] == PROFILE_NONE || !(process->end > process->start))
            continue;
        totals[parents[i]] += process->end - process->start;
        longest[parents[i]] = fmax(longest[parents[i]], process->end - process->start);
    }
    return leader;
}

static int compare_starts(const void *left, const void *right)
{
    const struct job *a = left, *b = right;
    return COMPARE(a->start, b->start);
}

static int compare_times(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return COMPARE(a, b);
}

static int compare_ends(const void *left, const void *right, void *build)
{
    return compare_times(&build_job_at((struct build *)build, *(const uint32_t *)left)->end,
                         &build_job_at((struct build *)build, *(const uint32_t *)right)->end);
}

/* Every process of the leader's program dispatches, as recursive makes do, and shares its slots. */
static void find_jobs(struct finder *finder, const char *program)
{
    const struct profile *profile = finder->profile;
    struct build *build = finder->build;
    FOR_EACH_INDEX(i, profile->threads) {
        const struct profile_thread *thread = profile_thread_at(profile, i);
        const struct profile_process *process = profile_process_at(profile, thread->process);
        uint32_t parent = finder->parents[thread->process];
        if (thread->is_main && parent != PROFILE_NONE && process->end > thread->start &&
            thread_creator(thread) != PROFILE_NONE &&
            profile_process_at(profile, parent)->name == program)
            g_array_append_vals(build->jobs,
                                &(struct job){i, thread_ender(profile, i), thread->process,
                                              .start = thread->start, process->end,
                                              .trigger = PROFILE_NONE, .takes_slot = true},
                                1);
    }
    g_array_sort(build->jobs, compare_starts);
    for (uint32_t i = 0; i < build->jobs->len; i++) {
        struct job *job = build_job_at(build, i);
        const struct profile_thread *thread = profile_thread_at(profile, job->thread);
        uint32_t parent = finder->parents[thread->process];
        if (build->dispatcher_of[parent] == PROFILE_NONE) {
            build->dispatcher_of[parent] = build->dispatchers->len;
            struct dispatcher dispatcher = {parent, thread_creator(thread), job->start, job->end,
                                            array_of(uint32_t)};
            g_array_append_val(build->dispatchers, dispatcher);
        }
        job->dispatcher = build->dispatcher_of[parent];
        build->job_of[thread->process] = i;
        struct dispatcher *dispatcher = build_dispatcher_at(build, job->dispatcher);
        dispatcher->end = fmax(dispatcher->end, job->end);
        g_array_append_val(dispatcher->by_end, i);
    }
    FOR_EACH_INDEX(i, profile->processes) {
        if (build->job_of[i] == PROFILE_NONE && finder->parents[i] != PROFILE_NONE)
            build->job_of[i] = build->job_of[finder->parents[i]];
    }
    FOR_EACH(struct dispatcher, dispatcher, build->dispatchers) {
        g_array_sort_with_data(dispatcher->by_end, compare_ends, build);
        if (build->job_of[dispatcher->process] != PROFILE_NONE)
            build_job_at(build, build->job_of[dispatcher->process])->takes_slot = false;
    }
    FOR_EACH(const struct job, job, build->jobs) {
        g_array_append_vals(finder->starts, &job->start, job->takes_slot);
        g_array_append_vals(finder->ends, &job->end, job->takes_slot);
    }
    g_array_sort(finder->ends, compare_times);
}

static void find_workers(const struct finder *finder)
{
    const struct profile *profile = finder->profile;
    g_autofree double *own = g_new0(double, profile->processes->len);
    FOR_EACH_INDEX(i, profile->processes) {
        const struct profile_process *process = profile_process_at(profile, i);
        double life = profile_lifetime(profile, process->start, process->end);
        own[i] += life;
        if (finder->parents[i] != PROFILE_NONE)
            own[finder->parents[i]] -= life;
    }
    FOR_EACH_INDEX(i, profile->processes) {
        uint32_t job = finder->build->job_of[i];
        if (job != PROFILE_NONE && own[i] > own[build_job_at(finder->build, job)->worker])
            build_job_at(finder->build, job)->worker = i;
    }
}

static size_t count_before(const GArray *times, double time)
{
    return COUNT_WHILE(i, times->len, g_array_index(times, double, i) < time);
}

static size_t running_before(const struct finder *finder, double time)
{
    return count_before(finder->starts, time) - count_before(finder->ends, time);
}

static unsigned most_at_once(const struct finder *finder)
{
    size_t count = finder->starts->len, started = 0, ended = 0;
    const double *starts = (void *)finder->starts->data, *ends = (void *)finder->ends->data;
    g_autofree double *times = g_new0(double, count + 1); /* by the number of jobs */
    for (double now = starts[0]; ended < count;) {
        bool is_start = started < count && starts[started] < ends[ended];
        double next = is_start ? starts[started] : ends[ended];
        times[started - ended] += next - now;
        now = next;
        ++*(is_start ? &started : &ended);
    }
    double left = OVERLAP_SHARE * (ends[count - 1] - starts[0] - times[0]);
    while (count > 1 && (left -= times[count]) > 0)
        count--;
    return count;
}

/* From -j4, -j 4, -P4 or --jobs=4; or 0. */
static unsigned stated_slots(const char *command)
{
    static const char *const options[] = {" -j", " -P", " --jobs"};
    for (size_t i = 0; command && i < G_N_ELEMENTS(options); i++) {
        const char *at = strstr(command, options[i]);
        if (!at)
            continue;
        at += strlen(options[i]);
        at += *at == ' ' || *at == '=';
        if (g_ascii_isdigit(*at))
            return MIN(strtoul(at, NULL, 10), UINT16_MAX);
    }
    return 0;
}

/* The last wait of the dispatcher that something outside it ended, before it started the job. */
static const struct profile_wake *find_trigger(const struct profile *profile, const struct job *job)
{
    uint32_t thread = thread_creator(profile_thread_at(profile, job->thread));
    uint32_t process = profile_thread_at(profile, thread)->process;
    double time = job->start;
    for (int hop = 0; hop < LONGEST_CHAIN; hop++) {
        const struct profile_thread *own = profile_thread_at(profile, thread);
        const struct profile_wake *wake = thread_wake_before(own, time);
        while (wake && wake->kind != WAKE_START &&
               (wake->waker == PROFILE_NONE || !wake_has_blocked(wake) || wake->is_brief ||
                wake->request == REQUEST_SPAWN || wake->end > time + ROUNDING_MS))
            wake = wake == thread_wake_at(own, 0) ? NULL : wake - 1;
        if (!wake || wake->waker == PROFILE_NONE)
            return NULL;
        if (profile_thread_at(profile, wake->waker)->process != process)
            return wake->kind == WAKE_START ? NULL : wake;
        thread = wake->waker;
        time = wake->time;
    }
    return NULL;
}

static void explain_start(const struct finder *finder, struct job *job, double previous_start)
{
    const struct profile *profile = finder->profile;
    const struct build *build = finder->build;
    const struct profile_wake *trigger = find_trigger(profile, job);
    job->ordered_at = previous_start;
    if (!trigger || trigger->time < build_dispatcher_at(build, job->dispatcher)->start)
        return;
    job->ordered_at = CLAMP(trigger->time, previous_start, job->start);
    uint32_t source = build->job_of[profile_thread_at(profile, trigger->waker)->process];
    double asked_at = trigger->time;
    /* Another dispatcher passes on the slot of the job that ended last. */
    size_t ended = count_before(finder->ends, asked_at);
    if (ended && (source == PROFILE_NONE || !build_job_at(build, source)->takes_slot))
        asked_at = g_array_index(finder->ends, double, ended - 1);
    job->waited_for_slot = running_before(finder, asked_at - ROUNDING_MS) >= build->slots;
    if (!job->waited_for_slot) {
        job->trigger = trigger->waker;
        job->trigger_time = trigger->time;
    }
}

/* Most jobs took a slot that another had just left, and not always the same slot. */
static bool keeps_slots_full(const struct build *build)
{
    size_t refills = 0, count = 0;
    double longest_end = 0; /* of the jobs that filled the slots at first */
    bool has_refilled_all = false;
    FOR_EACH(const struct job, job, build->jobs) {
        if (!job->takes_slot)
            continue;
        if (count++ < build->slots)
            longest_end = fmax(longest_end, job->end);
        refills += job->waited_for_slot;
        has_refilled_all |= job->waited_for_slot && job->start >= longest_end;
    }
    return build->slots > 1 && refills > build->slots && 2 * refills >= count - build->slots &&
           has_refilled_all;
}

static bool makes_files(const struct profile *profile, const struct build *build)
{
    size_t count = 0;
    for (uint32_t i = 0; i < build->jobs->len && count < FEWEST_TARGETS; i++) {
        const struct job *job = build_job_at(build, i);
        count += job->takes_slot &&
                 process_role(profile_process_at(profile, job->worker)) == COMMAND_MAKES;
    }
    return count == FEWEST_TARGETS;
}

/* A script that polls beside a background job has two children at all times, and no slots. */
static bool has_retries(const struct graph *graph, const struct build *build)
{
    FOR_EACH(const struct dispatcher, dispatcher, build->dispatchers) {
        for (uint32_t i = graph_first_edge(graph, dispatcher->thread);
             i < graph_first_edge(graph, dispatcher->thread + 1); i++) {
            if (graph_edge_at(graph, i)->relation == RELATION_RETRY)
                return true;
        }
    }
    return false;
}

struct build *build_find(const struct graph *graph)
{
    const struct profile *profile = graph->profile;
    g_autofree uint32_t *parents = process_parents(profile);
    uint32_t leader = find_leader(profile, parents);
    if (leader == PROFILE_NONE)
        return NULL;
    size_t size = profile->processes->len * sizeof(uint32_t);
    g_autoptr(Build) build = g_new(struct build, 1);
    *build = (struct build){array_of(struct job), array_of(struct dispatcher),
                            array_of(struct job_input), memset(g_malloc(size), 0xff, size),
                            memset(g_malloc(size), 0xff, size)};
    g_autoptr(GArray) starts = array_of(double);
    g_autoptr(GArray) ends = array_of(double);
    struct finder finder = {profile, build, parents, starts, ends};
    find_jobs(&finder, profile_process_at(profile, leader)->name);
    if (!starts->len)
        return NULL;

    find_workers(&finder);

    unsigned stated = 0;
    for (uint32_t i = leader; !stated && i != PROFILE_NONE; i = parents[i]) {
        if (build->dispatcher_of[i] != PROFILE_NONE)
            stated = stated_slots(profile_process_at(profile, i)->command);
    }
    unsigned seen = most_at_once(&finder);
    build->slots = MAX(stated, seen);
    g_autofree double *previous = g_new0(double, build->dispatchers->len);
    FOR_EACH(struct job, job, build->jobs) {
        explain_start(&finder, job, previous[job->dispatcher] ?: job->start);
        previous[job->dispatcher] = job->start;
    }
    build->is_evident = stated || (keeps_slots_full(build) && !has_retries(graph, build)) ||
                        makes_files(profile, build);
    return g_steal_pointer(&build);
}

void build_destroy(struct build *build)
{
    FOR_EACH(struct dispatcher, dispatcher, build->dispatchers)
        g_array_unref(dispatcher->by_end);
    g_array_unref(build->jobs);
    g_array_unref(build->dispatchers);
    g_array_unref(build->inputs);
    g_free(build->job_of);
    g_free(build->dispatcher_of);
    g_free(build);
}

const struct job *build_slot_holder(const struct build *build, const struct job *job)
{
    const struct job *longest = NULL, *first = build_job_at(build, 0);
    for (const struct job *other = job; other-- != first && job - other < LONGEST_SEARCH;) {
        if (other->takes_slot && other->start < job->ordered_at &&
            other->end >= job->ordered_at - ROUNDING_MS &&
            (!longest || other->end - other->start > longest->end - longest->start))
            longest = other;
    }
    return longest;
}
