#include "read/replay/samples.h"

#include <math.h>

#include "read/replay/evidence.h"
#include "read/replay/stacks.h"
#include "read/replay/tasks.h"

/* A long stretch is cut at these many points of the profile, so that any selection is near right.
 */
#define GRID_ROWS 100

static const struct own_schema wait_schema = {"Wait",
                                              "{marker.data.call} {marker.data.object}",
                                              DISPLAY_CHART | DISPLAY_TABLE,
                                              {{"kind", "Kind"},
                                               {"call", "System call"},
                                               {"object", "Waiting for"},
                                               {"holder", "Held at first by"}}};

static void add_rows(struct replay *replay, struct past_thread *thread,
                     const struct past_stretch *stretch)
{
    GArray *rows = profile_thread_at(replay->profile, thread->index)->samples;
    uint64_t cell = MAX((replay->end - replay->begin) / GRID_ROWS, MILLISECOND);
    for (uint64_t start = stretch->start, end; start < stretch->end; start = end) {
        end = stretch->end;
        if (end - start > 2 * cell)
            end = start + cell - (start - replay->begin) % cell;
        double weight = (double)(end - start) / MILLISECOND;
        struct profile_sample row = {replay_time(replay, start), weight,
                                     stretch->activity == ACTIVITY_RUNNING ? weight : 0,
                                     stretch->stack};
        g_array_append_val(rows, row);
    }
}

static void add_wait_marker(struct replay *replay, struct past_thread *thread,
                            const struct past_stretch *stretch)
{
    const struct past_wait *wait = &stretch->wait;
    bool is_disk = wait->kind == WAIT_DISK;
    if (stretch->end - stretch->start < LONG_WAIT && !is_disk)
        return;
    const struct past_thread *holder =
        g_hash_table_lookup(replay->threads_by_id, GINT_TO_POINTER(wait->holder_tid));
    g_autofree char *title = holder ? past_thread_title(holder) : NULL;
    const char *kind = is_disk ? "disk" : wait->kind == WAIT_LOCK ? "lock" : "sleep";
    struct own_marker marker = {is_disk ? "Disk wait" : "Wait",
                                &wait_schema,
                                CATEGORY_OTHER,
                                stretch->start,
                                stretch->end,
                                {value_string("kind", kind), value_string("call", wait->call),
                                 value_string("object", wait->object),
                                 value_string("holder", title)}};
    replay_add_marker(replay, thread->index, &marker);
}

static void note_blocked(struct replay *replay, struct past_thread *thread,
                         const struct past_stretch *stretch)
{
    struct course *course = thread->course;
    uint64_t duration = stretch->end - stretch->start;
    bool has_holder = stretch->has_wait && stretch->wait.kind == WAIT_LOCK;
    if (stretch->has_wait)
        add_wait_marker(replay, thread, stretch);
    if (has_holder || stacks_waits_for_lock(replay->stacks, stretch->stack))
        course->lock_time += duration;
    if (has_holder && duration > course->longest_lock_wait.end - course->longest_lock_wait.start)
        course->longest_lock_wait = *stretch;
}

static void close_gap(struct replay *replay, struct past_thread *thread)
{
    struct course *course = thread->course;
    const struct past_stretch *gap = &course->gap;
    uint64_t duration = gap->end - gap->start;
    course->longest[gap->activity] = MAX(course->longest[gap->activity], duration);
    bool is_kept_from_cpu = gap->activity == ACTIVITY_STARVED ||
                            gap->activity == ACTIVITY_THROTTLED ||
                            gap->activity == ACTIVITY_STOPPED;
    if (is_kept_from_cpu && duration >= LONG_WAIT)
        g_array_append_vals(replay->gaps, &(struct gap){thread, *gap}, 1);
}

static void add_piece(struct replay *replay, struct past_thread *thread,
                      const struct past_stretch *stretch)
{
    struct course *course = thread->course;
    add_rows(replay, thread, stretch);
    course->time_in[stretch->activity] += stretch->end - stretch->start;
    course->was_traced |= stretch->has_wait && stretch->wait.kind == WAIT_TRACED;
    evidence_note_stretch(replay->evidence, thread, stretch);
    if (stretch->activity == ACTIVITY_BLOCKED)
        note_blocked(replay, thread, stretch);

    if (stretch->activity == course->gap.activity && stretch->start == course->gap.end) {
        course->gap.end = stretch->end;
    } else {
        close_gap(replay, thread);
        course->gap = *stretch;
    }
}

/* The first that is not over at the thread's cursor, or NULL. */
static const struct interval *next_pause(const struct replay *replay, struct past_thread *thread)
{
    struct course *course = thread->course;
    for (; course->pauses_passed < replay->pauses->len; course->pauses_passed++) {
        const struct interval *pause =
            &g_array_index(replay->pauses, struct interval, course->pauses_passed);
        if (pause->end > thread->cursor)
            return pause;
    }
    return NULL;
}

/* Adds the thread's time from its cursor to `stretch.end`, but for the pauses. */
static void advance(struct replay *replay, struct past_thread *thread, struct past_stretch stretch)
{
    uint64_t end = MIN(stretch.end, thread->end);
    while (thread->cursor < end) {
        const struct interval *pause = next_pause(replay, thread);
        bool is_paused = pause && pause->start <= thread->cursor;
        stretch.start = thread->cursor;
        stretch.end = !pause ? end : MIN(end, is_paused ? pause->end : pause->start);
        if (!is_paused)
            add_piece(replay, thread, &stretch);
        thread->cursor = stretch.end;
    }
}

static void fill_hole(struct replay *replay, struct past_thread *thread, uint64_t until)
{
    if (thread->cursor < MIN(until, thread->end))
        advance(replay, thread,
                (struct past_stretch){
                    .end = until,
                    .activity = ACTIVITY_UNKNOWN,
                    .stack = stacks_absent(replay->stacks, "not recorded", ACTIVITY_UNKNOWN)});
}

static void begin_course(struct past_thread *thread)
{
    if (!thread->course)
        thread->course = g_new0(struct course, 1);
}

/* A history can hold a million brief threads, whose courses would outweigh it. */
static void drop_course_if_brief(struct past_thread *thread)
{
    if (thread->cursor == thread->end && excess(thread->end, thread->last.start) < LONG_WAIT)
        g_clear_pointer(&thread->course, course_destroy);
}

static void read_stretch(struct replay *replay, const struct entry_stretch *entry)
{
    bool has_wait = entry->wait && entry->wait <= replay->waits->len;
    struct past_thread *thread = replay_thread(replay, entry->thread);
    bool is_ongoing = entry->header.type == ENTRY_ONGOING;
    struct past_stretch stretch = {
        .start = entry->start,
        .end = is_ongoing ? TIME_NEVER : entry->start + entry->duration,
        .activity = MIN(entry->header.detail, ACTIVITY_UNKNOWN),
        .cpu = entry->cpu,
        .has_wait = has_wait,
    };
    if (has_wait)
        stretch.wait = g_array_index(replay->waits, struct past_wait, entry->wait - 1);
    struct past_thread *left_out =
        thread ? NULL : g_hash_table_lookup(replay->threads, GUINT_TO_POINTER(entry->thread));
    if (left_out && !is_ongoing && stretch.activity == ACTIVITY_RUNNING &&
        stretch.end > stretch.start)
        evidence_note_stretch(replay->evidence, left_out,
                              &stretch); /* it had the CPU all the same */
    if (!thread || MIN(stretch.end, thread->end) <= thread->cursor)
        return;
    begin_course(thread);
    stretch.stack =
        stacks_resolve(replay->stacks, entry->node, entry->stack_flags, stretch.activity);
    thread->course->ongoing = is_ongoing ? stretch : (struct past_stretch){0};
    if (!is_ongoing) {
        fill_hole(replay, thread, stretch.start);
        advance(replay, thread, stretch);
        drop_course_if_brief(thread);
    }
}

static void read_wait(struct replay *replay, const struct entry_wait *entry)
{
    struct past_wait wait = {entry->header.detail, replay_string(replay, entry->call),
                             replay_string(replay, entry->object), entry->holder_tid};
    g_array_append_val(replay->waits, wait);
}

void samples_read(struct replay *replay, const struct entry_header *entry)
{
    if (entry->type == ENTRY_CHUNK)
        g_array_set_size(replay->waits, 0);
    else if (entry->type == ENTRY_WAIT)
        read_wait(replay, (const void *)entry);
    else if (entry->type == ENTRY_STRETCH || entry->type == ENTRY_ONGOING)
        read_stretch(replay, (const void *)entry);
}

void samples_finish(struct replay *replay)
{
    for (unsigned i = 0; i < replay->thread_list->len; i++) {
        struct past_thread *thread = replay->thread_list->pdata[i];
        if (thread->index == PROFILE_NONE)
            continue;
        begin_course(thread);
        fill_hole(replay, thread, thread->course->ongoing.start);
        advance(replay, thread, thread->course->ongoing);
        fill_hole(replay, thread, TIME_NEVER);
        close_gap(replay, thread);
        drop_course_if_brief(thread);
    }
}
