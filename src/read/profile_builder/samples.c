/* Stretches as the profile's samples. */
#include <math.h>

#include "read/profile_builder/consumers.h"

/*
 * The viewer counts a sample whole or not at all, so a long stretch is cut at even points of the
 * profile: as finely as this many rows allow, but for segments, which are kept by the thousand.
 */
#define GRID_ROWS 20000
#define LEAST_GRID_POINTS 100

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
    unsigned points =
        isnan(past->profile->meta.segment) ? GRID_ROWS / past->profile->threads->len : 0;
    uint64_t cell = MAX((past->end - past->begin) / MAX(points, LEAST_GRID_POINTS), MILLISECOND);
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
