#include "read/path/walk.h"

#include <math.h>

#include "common/base/scratch.h"
#include "read/path/graph.h"
#include "read/path/inputs.h"
#include "read/path/lives.h"
#include "read/profile/ranges.h"
#include "read/profile/totals.h"

/* About how much of a thread's rows a step brings into memory. */
#define STEP_BYTES 1024

/* The viewer's own rule: at most so many threads, each with this share of the busiest's CPU. */
#define VISIBLE_THREADS 15
#define VISIBLE_SHARE 0.05

/* The walk comes back to `thread` once it has reached `time`. */
struct detour {
    uint32_t thread;
    double time;
    bool is_brief;
};

struct walk {
    const struct profile *profile;
    const struct graph *graph;
    const struct build *build; /* NULL unless the program is one */
    GPtrArray *legs;
    GArray *detours; /* the innermost last; the first is the goal's own */
    GArray *visited; /* the threads that it has been on at this very time */
    uint32_t thread;
    double time;
};

static double birth_of(const struct profile_thread *thread)
{
    return isnan(thread->start) ? -INFINITY : thread->start;
}

static struct detour *innermost_detour(const struct walk *walk)
{
    return &g_array_index(walk->detours, struct detour, walk->detours->len - 1);
}

static void stay_until(struct walk *walk, double time)
{
    time = fmax(time, innermost_detour(walk)->time);
    time = fmax(time, birth_of(profile_thread_at(walk->profile, walk->thread)));
    if (time >= walk->time)
        return;
    ranges_add(&ranges_at(walk->legs, walk->thread), (struct profile_range){time, walk->time});
    g_array_set_size(walk->visited, 0);
    walk->time = time;
}

/* Refuses a thread that is not alive just before now, and one that would close a cycle of waits. */
static bool move_to(struct walk *walk, uint32_t index)
{
    if (index == PROFILE_NONE || index == walk->thread)
        return false;
    const struct profile_thread *thread = profile_thread_at(walk->profile, index);
    if (birth_of(thread) >= walk->time || thread->end < walk->time)
        return false;
    FOR_EACH(const uint32_t, visited, walk->visited) {
        if (*visited == index)
            return false;
    }
    g_array_append_val(walk->visited, walk->thread);
    walk->thread = index;
    return true;
}

static bool is_followed(const struct walk *walk, const struct edge *edge)
{
    if (edge->relation == RELATION_BRIEF)
        return !innermost_detour(walk)->is_brief;
    return edge_has_blocked(edge) && edge->relation != RELATION_CANDIDATE &&
           edge->relation != RELATION_ALTERNATIVE && edge->relation != RELATION_IDLE;
}

/* A dependency leads into the other thread's whole past, and anything else only as far as it held.
 */
static void pass_edge(struct walk *walk, const struct edge *edge)
{
    if (edge->relation == RELATION_DEADLINE) {
        stay_until(walk, edge->time);
        return;
    }
    bool is_dependency =
        edge->relation == RELATION_DEPENDENCY || edge->relation == RELATION_INTERRUPTION;
    double bound = innermost_detour(walk)->time;
    struct detour back = {walk->thread, fmax(edge->start, bound), edge->relation == RELATION_BRIEF};
    stay_until(walk, fmax(edge->time, edge->start));
    if (walk->time <= fmax(edge->start, bound) || !move_to(walk, edge->from))
        stay_until(walk, edge->start);
    else if (!is_dependency && (back.time > bound || back.is_brief || walk->detours->len == 1))
        g_array_append_val(walk->detours, back);
}

/* The time until a job got a slot goes to the longest job that had one. */
static void pass_slot(struct walk *walk, uint32_t born)
{
    const struct build *build = walk->build;
    uint32_t index =
        build ? build->job_of[profile_thread_at(walk->profile, born)->process] : PROFILE_NONE;
    const struct job *job = index == PROFILE_NONE ? NULL : build_job_at(build, index);
    const struct job *holder =
        job && job->thread == born && job->waited_for_slot ? build_slot_holder(build, job) : NULL;
    if (!holder)
        return;
    stay_until(walk, fmin(job->ordered_at, profile_thread_at(walk->profile, holder->thread)->end));
    move_to(walk, holder->thread);
}

/* At a thread's birth. Returns false if the path begins here. */
static bool pass_birth(struct walk *walk)
{
    uint32_t born = walk->thread;
    if (move_to(walk, thread_creator(profile_thread_at(walk->profile, born)))) {
        pass_slot(walk, born);
        return true;
    }
    /* With no creator to go on with, the time before goes to whoever was waiting for all this. */
    for (size_t i = walk->detours->len; i-- > 0;) {
        uint32_t waiter = g_array_index(walk->detours, struct detour, i).thread;
        if (birth_of(profile_thread_at(walk->profile, waiter)) < walk->time) {
            g_array_set_size(walk->detours, MAX(i, 1));
            g_array_append_val(walk->visited, walk->thread);
            walk->thread = waiter;
            return true;
        }
    }
    return false;
}

static bool take_step(struct walk *walk)
{
    const struct profile_thread *thread = profile_thread_at(walk->profile, walk->thread);
    if (walk->time <= innermost_detour(walk)->time) {
        walk->thread = innermost_detour(walk)->thread;
        return g_array_set_size(walk->detours, walk->detours->len - 1)->len > 0;
    }
    if (walk->time <= birth_of(thread))
        return pass_birth(walk);

    const struct edge *edge = graph_edge_before(walk->graph, walk->thread, walk->time);
    const struct edge *first =
        edge ? graph_edge_at(walk->graph, graph_first_edge(walk->graph, walk->thread)) : NULL;
    while (edge && !is_followed(walk, edge) && edge->start > innermost_detour(walk)->time)
        edge = edge == first ? NULL : edge - 1;
    if (edge && is_followed(walk, edge))
        pass_edge(walk, edge);
    else
        stay_until(walk, -INFINITY);
    return true;
}

GPtrArray *path_walk(const struct profile *profile, const struct path_goal *goals, size_t count)
{
    g_autoptr(GArray) detours = array_of(struct detour);
    g_autoptr(GArray) visited = array_of(uint32_t);
    g_auto(Graph) graph = graph_create(profile);
    g_autoptr(Build) build = build_find(&graph);
    bool is_build = build && build->is_evident;
    if (is_build)
        build_find_inputs(build, profile);
    struct walk walk = {profile, &graph, is_build ? build : NULL, ranges_by_thread(profile),
                        detours, visited};
    for (size_t i = 0; i < count; i++) {
        const struct path_goal *goal = &goals[i];
        struct detour start = {goal->thread, fmax(goal->range.start, profile->meta.start)};
        g_array_append_val(g_array_set_size(detours, 0), start);
        g_array_set_size(visited, 0);
        const struct profile_thread *thread = profile_thread_at(profile, goal->thread);
        walk.thread =
            goal->range.end >= thread->end ? thread_ender(profile, goal->thread) : goal->thread;
        walk.time = fmin(fmin(goal->range.end, profile->meta.end),
                         profile_thread_at(profile, walk.thread)->end);
        while (take_step(&walk))
            scratch_touch(STEP_BYTES);
    }
    for (uint32_t i = 0; i < profile->threads->len; i++)
        ranges_settle(ranges_at(walk.legs, i));
    return walk.legs;
}

uint32_t path_root_thread(const struct profile *profile)
{
    for (uint32_t i = 0; i < profile->threads->len; i++) {
        if (profile_thread_at(profile, i)->process == 0 && profile_thread_at(profile, i)->is_main)
            return i;
    }
    return 0;
}

void profile_find_path(struct profile *profile)
{
    struct path_goal goal = {path_root_thread(profile), {-INFINITY, INFINITY}};
    g_autoptr(GPtrArray) legs = path_walk(profile, &goal, 1);
    FOR_EACH(struct profile_thread, thread, profile->threads) {
        g_clear_pointer(&thread->legs, g_array_unref);
        thread->legs = g_steal_pointer(&legs->pdata[thread - profile_thread_at(profile, 0)]);
    }
    profile_show_path_threads(profile);
}

bool profile_has_path(const struct profile *profile)
{
    FOR_EACH(const struct profile_thread, thread, profile->threads) {
        if (thread->legs)
            return true;
    }
    return false;
}

static double time_on_path(const struct profile_thread *thread)
{
    return ranges_length(thread->legs);
}

static int compare_largest_first(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a < b) - (a > b);
}

static void show_leaders(struct profile *profile, double (*time_of)(const struct profile_thread *))
{
    g_autoptr(GArray) times = array_of(double);
    FOR_EACH(const struct profile_thread, thread, profile->threads)
        g_array_append_vals(times, &(double){fmax(time_of(thread), 0)}, 1);
    g_array_sort(times, compare_largest_first);
    double least = VISIBLE_SHARE * g_array_index(times, double, 0);
    if (times->len > VISIBLE_THREADS)
        least = fmax(least, g_array_index(times, double, VISIBLE_THREADS));
    FOR_EACH(struct profile_thread, thread, profile->threads)
        thread->starts_visible |= time_of(thread) > least;
}

void profile_show_path_threads(struct profile *profile)
{
    bool has_choice = false;
    FOR_EACH(const struct profile_thread, thread, profile->threads)
        has_choice |= thread->starts_visible;
    if (!has_choice)
        show_leaders(profile, thread_cpu_time);
    show_leaders(profile, time_on_path);
}
