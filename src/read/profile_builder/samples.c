/* Stretches as the profile's samples. */
#include "read/profile_builder/consumers.h"

/* A long stretch is cut at these many points of the profile, so that any selection is near right.
 */
#define GRID_ROWS 100

static void doubt_latest_rows(struct profile *profile, const Column *rows, double since)
{
    for (size_t i = rows->len; i-- > 0;) {
        struct profile_sample *row = (struct profile_sample *)rows->data + i;
        enum thread_state state = profile_stack_state(profile, row->stack);
        if (row->time < since || state == STATE_BLOCKED)
            return;
        if (state == STATE_RUNNING)
            row->stack = profile_add_estimate(profile, row->stack);
    }
}

static void add_rows(void *self, const struct past_thread *thread,
                     const struct past_stretch *stretch)
{
    struct past *past = self;
    Column *rows = profile_thread_at(past->profile, thread->index)->samples;
    if (stretch->casts_doubt)
        doubt_latest_rows(past->profile, rows,
                          past_time(past, stretch->start) - to_milliseconds(DOUBT_REACH));
    uint64_t cell = MAX((past->end - past->begin) / GRID_ROWS, MILLISECOND);
    for (uint64_t start = stretch->start, end; start < stretch->end; start = end) {
        end = stretch->end;
        if (end - start > 2 * cell)
            end = start + cell - (start - past->begin) % cell;
        double weight = to_milliseconds(end - start);
        struct profile_sample row = {past_time(past, start), weight,
                                     stretch->activity == ACTIVITY_RUNNING ? weight : 0,
                                     stretch->stack};
        column_append(rows, &row);
    }
}

const struct consumer samples_consumer = {.stretch = add_rows};
