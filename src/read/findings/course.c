#include "read/findings/course.h"

#include "read/findings/evidence.h"

struct course *course_create(Keeper *keeper, const struct past_thread *thread)
{
    return kept_struct(keeper, struct course, thread,
                       .starvation = kept_array(keeper, struct interval),
                       .gaps = kept_array(keeper, struct past_stretch));
}

static void add_starvation(struct course *course, const struct past_stretch *stretch)
{
    GArray *times = course->starvation;
    struct interval *last =
        times->len ? &g_array_index(times, struct interval, times->len - 1) : NULL;
    if (last && stretch->start < last->end + PLACEMENT_ERROR)
        last->end = stretch->end;
    else
        g_array_append_vals(times, &(struct interval){stretch->start, stretch->end}, 1);
}

static void add_sleep(struct course *course, const struct past_stretch *stretch)
{
    if (!stretch->has_wait || stretch->wait.kind != WAIT_LOCK)
        return;
    uint64_t duration = stretch->end - stretch->start;
    course->lock_time += duration;
    if (duration > course->longest_lock_wait.end - course->longest_lock_wait.start)
        course->longest_lock_wait = *stretch;
}

void course_close(struct course *course)
{
    const struct past_stretch *gap = &course->latest;
    uint64_t duration = gap->end - gap->start;
    course->longest[gap->activity] = MAX(course->longest[gap->activity], duration);
    bool is_kept_from_cpu = gap->activity == ACTIVITY_STARVED ||
                            gap->activity == ACTIVITY_THROTTLED ||
                            gap->activity == ACTIVITY_STOPPED;
    if (is_kept_from_cpu && duration >= LONG_WAIT)
        g_array_append_vals(course->gaps, gap, 1);
}

void course_add(struct course *course, const struct past_stretch *stretch)
{
    course->time_in[stretch->activity] += stretch->end - stretch->start;
    course->was_traced |= stretch->has_wait && stretch->wait.kind == WAIT_TRACED;
    if (stretch->activity == ACTIVITY_STARVED)
        add_starvation(course, stretch);
    else if (stretch->activity == ACTIVITY_BLOCKED)
        add_sleep(course, stretch);

    if (stretch->activity == course->latest.activity && stretch->start == course->latest.end) {
        course->latest.end = stretch->end;
    } else {
        course_close(course);
        course->latest = *stretch;
    }
}
