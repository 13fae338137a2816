#include "read/path/walk.h"

#include <math.h>

#include "read/profile/ranges.h"
#include "read/profile/totals.h"
#include "read/profile/wakes.h"

/* See is_clean_up(). */
#define AWAITED_SHARE 0.25
#define AWAITED_COMMAND_SHARE 0.02

/* The viewer's own rule: at most so many threads, each with this share of the busiest's CPU. */
#define VISIBLE_THREADS 15
#define VISIBLE_SHARE 0.05

/* The walk comes back to `thread` once it has reached `time`. */
struct detour {
    uint32_t thread;
    double time;
};

struct walk {
    const struct profile *profile;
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

/*
 * A task that is told to stop, by a flag or a signal that leaves no edge, is then waited for
 * briefly. Its earlier life held nobody up, so the walk follows it only during that wait. A task
 * that was awaited for much of its life, or a command that ran its course, is followed all the way.
 */
static bool is_clean_up(const struct profile *profile, const struct profile_thread *waiter,
                        const struct profile_wake *wake)
{
    if (wake->kind != WAKE_EXIT && wake->kind != WAKE_JOIN)
        return false;
    const struct profile_thread *waker = profile_thread_at(profile, wake->waker);
    const struct profile_process *child = profile_process_at(profile, waker->process);
    double wait = wake->end - wake->start;
    bool is_own_command = child->command != profile_process_at(profile, waiter->process)->command;
    double share = is_own_command && child->exit_code >= 0 ? AWAITED_COMMAND_SHARE : AWAITED_SHARE;
    return wait < share * profile_lifetime(profile, waker->start, wake->end);
}

static void pass_wait(struct walk *walk, const struct profile_wake *wake)
{
    uint32_t waiter = walk->thread;
    if (wake->waker != PROFILE_NONE && wake_has_blocked(wake) && !wake->is_brief) {
        stay_until(walk, fmax(fmin(wake->time, profile_thread_at(walk->profile, wake->waker)->end),
                              wake->start));
        if (walk->time > fmax(wake->start, innermost_detour(walk)->time) &&
            move_to(walk, wake->waker)) {
            struct detour back = {waiter, fmax(wake->start, innermost_detour(walk)->time)};
            if (is_clean_up(walk->profile, profile_thread_at(walk->profile, waiter), wake))
                g_array_append_val(walk->detours, back);
            return;
        }
    }
    stay_until(walk, wake->start);
}

/* At a thread's birth. Returns false if the path begins here. */
static bool pass_birth(struct walk *walk)
{
    const Column *wakes = profile_thread_at(walk->profile, walk->thread)->wakes;
    const struct profile_wake *first = wakes ? (void *)wakes->data : NULL;
    if (first && first->kind == WAKE_START && move_to(walk, first->waker))
        return true;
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

    const struct profile_wake *wake = thread_wake_before(thread, walk->time);
    if (!wake || wake->kind == WAKE_START) {
        stay_until(walk, -INFINITY);
    } else {
        pass_wait(walk, wake);
    }
    return true;
}

GPtrArray *path_walk(const struct profile *profile, const struct path_goal *goals, size_t count)
{
    g_autoptr(GArray) detours = array_of(struct detour);
    g_autoptr(GArray) visited = array_of(uint32_t);
    struct walk walk = {profile, ranges_by_thread(profile), detours, visited};
    for (size_t i = 0; i < count; i++) {
        const struct path_goal *goal = &goals[i];
        struct detour start = {goal->thread, fmax(goal->range.start, profile->meta.start)};
        g_array_append_val(g_array_set_size(detours, 0), start);
        g_array_set_size(visited, 0);
        walk.thread = goal->thread;
        walk.time = fmin(fmin(goal->range.end, profile->meta.end),
                         profile_thread_at(profile, goal->thread)->end);
        while (take_step(&walk))
            continue;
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
