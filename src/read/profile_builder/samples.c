/* Stretches as the profile's samples. */
#include "read/profile_builder/consumers.h"

/* A long stretch is cut at these many points of the profile, so that any selection is near right.
 */
#define GRID_ROWS 100

static void add_rows(void *self, const struct past_thread *thread,
                     const struct past_stretch *stretch)
{
    struct past *past = self;
    Column *rows = profile_thread_at(past->profile, thread->index)->samples;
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
