#include "read/history_decoder/tiling.h"

#include "read/history_decoder/stacks.h"

void tiling_survey_pause(struct past *past, const struct entry_pause *entry)
{
    GArray *pauses = past->pauses;
    struct interval *last =
        pauses->len ? &g_array_index(pauses, struct interval, pauses->len - 1) : NULL;
    if (entry->end < entry->start)
        return;
    if (last && last->start == entry->start)
        last->end = entry->end;
    else if (!last || last->end <= entry->start)
        g_array_append_vals(pauses, &(struct interval){entry->start, entry->end}, 1);
}

/* The first that is not over at `time`, or NULL. */
static const struct interval *next_pause(const GArray *pauses, uint64_t time)
{
    const struct interval *list = (const void *)pauses->data;
    size_t low = COUNT_WHILE(i, pauses->len, list[i].end <= time);
    return low < pauses->len ? &list[low] : NULL;
}

/* Hands on the thread's time from its cursor to `stretch.end`, but for the pauses. */
static void advance(struct past *past, struct past_thread *thread, struct past_stretch stretch,
                    stretch_sink *sink)
{
    uint64_t end = MIN(stretch.end, thread->end);
    while (thread->cursor < end) {
        const struct interval *pause = next_pause(past->pauses, thread->cursor);
        bool is_paused = pause && pause->start <= thread->cursor;
        stretch.start = thread->cursor;
        stretch.end = !pause ? end : MIN(end, is_paused ? pause->end : pause->start);
        if (!is_paused)
            sink(past, thread, &stretch);
        thread->cursor = stretch.end;
    }
}

static void fill_hole(struct past *past, struct past_thread *thread, uint64_t until,
                      stretch_sink *sink)
{
    if (thread->cursor >= MIN(until, thread->end))
        return;
    struct past_stretch hole = {.end = until, .activity = ACTIVITY_UNKNOWN};
    hole.stack = stacks_absent(past->stacks, "not recorded", ACTIVITY_UNKNOWN);
    advance(past, thread, hole, sink);
}

static void read_stretch(struct past *past, const struct entry_stretch *entry, stretch_sink *sink)
{
    struct past_thread *thread = past_thread(past, entry->thread);
    bool is_ongoing = entry->header.type == ENTRY_ONGOING;
    struct past_stretch stretch = {
        .start = entry->start,
        .end = is_ongoing ? TIME_NEVER : entry->start + entry->duration,
        .activity = MIN(entry->header.detail, ACTIVITY_UNKNOWN),
        .cpu = entry->cpu,
        .has_wait = entry->wait && entry->wait <= past->waits->len,
        .casts_doubt = entry->stack_flags & STACK_CASTS_DOUBT,
        .is_likeness = entry->stack_flags & STACK_OF_LIKENESS,
    };
    if (!thread || MIN(stretch.end, thread->end) <= thread->cursor)
        return;
    if (stretch.has_wait)
        stretch.wait = g_array_index(past->waits, struct past_wait, entry->wait - 1);
    stretch.stack = stacks_resolve(past->stacks, entry->node, entry->stack_flags, stretch.activity);
    stretch.gil = stacks_gil_wait(past->stacks, entry->node, entry->stack_flags);
    g_free(thread->ongoing);
    thread->ongoing = is_ongoing ? g_memdup2(&stretch, sizeof stretch) : NULL;
    if (!is_ongoing) {
        fill_hole(past, thread, stretch.start, sink);
        advance(past, thread, stretch, sink);
    }
}

void tiling_read(struct past *past, const struct entry_header *entry, stretch_sink *sink)
{
    if (entry->type == ENTRY_STRETCH || entry->type == ENTRY_ONGOING)
        read_stretch(past, (const void *)entry, sink);
}

void tiling_finish(struct past *past, stretch_sink *sink)
{
    FOR_EACH_THREAD(past) {
        if (thread->ongoing) {
            fill_hole(past, thread, thread->ongoing->start, sink);
            advance(past, thread, *thread->ongoing, sink);
        }
        fill_hole(past, thread, TIME_NEVER, sink);
    }
}
