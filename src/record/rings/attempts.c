#include "record/rings/attempts.h"

#include <unistd.h>

#include "common/base/clock.h"
#include "common/proc/maps.h"
#include "record/rings/image.h"

/* An image that takes longer to load is left to the poller. */
#define PATIENCE (2 * SECOND)

/* What was last heard of one process. A spawned image may speak before its parent does. */
struct course {
    uint64_t heard_at;
    uint64_t image_time;
    char image_name[16];
    bool is_open, is_inspected, is_reaped;
    struct attempt attempt; /* if it is open; it owns its texts */
};

struct attempts {
    GHashTable *courses; /* by pid */
};

static void close_attempt(struct course *course)
{
    g_free((char *)course->attempt.name);
    g_free((char *)course->attempt.path);
    g_free((char *)course->attempt.arguments.bytes);
    course->attempt = (struct attempt){0};
    course->is_open = course->is_inspected = false;
}

static void destroy_course(void *course)
{
    close_attempt(course);
    g_free(course);
}

struct attempts *attempts_create(void)
{
    struct attempts attempts = {g_hash_table_new_full(NULL, NULL, NULL, destroy_course)};
    return g_memdup2(&attempts, sizeof attempts);
}

void attempts_destroy(struct attempts *attempts)
{
    g_hash_table_unref(attempts->courses);
    g_free(attempts);
}

static struct course *course_of(struct attempts *attempts, int32_t pid, uint64_t time)
{
    struct course *course = g_hash_table_lookup(attempts->courses, GINT_TO_POINTER(pid));
    if (!course)
        g_hash_table_insert(attempts->courses, GINT_TO_POINTER(pid),
                            course = g_new0(struct course, 1));
    course->heard_at = MAX(course->heard_at, time);
    return course;
}

void attempt_emit(const struct attempt *attempt, int32_t pid, const struct event_sink *sink)
{
    struct event event = {EVENT_EXEC, ORIGIN_RUNTIME,       attempt->time, pid,
                          pid,        .text = attempt->name};
    event_emit(sink, &event);
    event.type = EVENT_ARGUMENTS;
    event.arguments = attempt->arguments;
    if (attempt->arguments.size)
        event_emit(sink, &event);
    event.type = EVENT_SAMPLER;
    event.text = obstacle_text(attempt->obstacle);
    if (attempt->obstacle)
        event_emit(sink, &event);
}

/* An image of another name may have come from a launcher that the runtime could not enter. */
static void judge_by_image(const struct course *course, struct attempt attempt, int32_t pid,
                           const struct event_sink *sink)
{
    if (g_str_equal(attempt.name, course->image_name))
        return;
    attempt.obstacle = attempt.obstacle ?: image_obstacle(attempt.path);
    if (attempt.obstacle)
        attempt_emit(&attempt, pid, sink);
}

void attempts_add(struct attempts *attempts, int32_t pid, const struct attempt *attempt,
                  const struct event_sink *sink)
{
    struct course *course = course_of(attempts, pid, attempt->time);
    if (attempt->time < course->image_time) {
        judge_by_image(course, *attempt, pid, sink);
        return;
    }
    close_attempt(course);
    course->is_open = true;
    course->attempt = *attempt;
    course->attempt.name = g_strdup(attempt->name);
    course->attempt.path = g_strdup(attempt->path);
    course->attempt.arguments.bytes = g_memdup2(attempt->arguments.bytes, attempt->arguments.size);
}

void attempts_note_image(struct attempts *attempts, int32_t pid, uint64_t time, const char *name,
                         const struct event_sink *sink)
{
    struct course *course = course_of(attempts, pid, time);
    course->image_time = MAX(course->image_time, time);
    g_strlcpy(course->image_name, name, sizeof course->image_name);
    if (course->is_open && course->attempt.time <= time) {
        judge_by_image(course, course->attempt, pid, sink);
        close_attempt(course);
    }
}

void attempts_note_failure(struct attempts *attempts, int32_t pid)
{
    close_attempt(course_of(attempts, pid, 0));
}

void attempts_note_reaping(struct attempts *attempts, int32_t pid)
{
    course_of(attempts, pid, 0)->is_reaped = true;
}

static void settle(struct course *course, int32_t pid, const struct event_sink *sink)
{
    struct attempt *attempt = &course->attempt;
    if (!course->is_inspected) {
        /* With an arena it has either not got there yet, or joined. */
        if (!course->is_reaped && maps_find_arena(pid) == ARENA_IS_MAPPED)
            return;
        /* The path may have meant another file to it, as after a change of directory in a spawn. */
        g_autofree char *running = g_strdup_printf("/proc/%d/exe", pid);
        bool is_in_reach = !course->is_reaped && access(running, R_OK) == 0;
        attempt->obstacle =
            attempt->obstacle ?: image_obstacle(is_in_reach ? running : attempt->path);
        course->is_inspected = true;
    }
    if (attempt->obstacle || course->is_reaped) {
        attempt_emit(attempt, pid, sink);
        close_attempt(course);
    }
}

void attempts_settle(struct attempts *attempts, uint64_t now, const struct event_sink *sink)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, attempts->courses);
    struct course *course;
    for (void *pid; g_hash_table_iter_next(&each, &pid, (void **)&course);) {
        if (course->is_open)
            settle(course, GPOINTER_TO_INT(pid), sink);
        if (course->is_reaped || now > course->heard_at + PATIENCE)
            g_hash_table_iter_remove(&each);
    }
}
