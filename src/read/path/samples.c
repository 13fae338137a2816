#include "read/path/samples.h"

#include <math.h>

#include "read/profile/ranges.h"

static const struct profile_sample *sample_at(const Column *samples, size_t index)
{
    return &g_array_index(samples, struct profile_sample, index);
}

static bool is_blocked(const struct profile *profile, const struct profile_sample *sample)
{
    return profile_stack_state(profile, sample->stack) == STATE_BLOCKED;
}

const struct profile_wake *path_sample_wake(const struct profile_thread *thread,
                                            const struct profile_sample *sample)
{
    double middle = sample->time + sample->weight / 2;
    const struct profile_wake *wake = thread_wake_before(thread, middle);
    return wake && middle <= wake->end + ROUNDING_MS ? wake : NULL;
}

/* The first start or end of a wait after `time`. */
static double next_boundary(const struct profile_thread *thread, double time)
{
    if (!thread->wakes)
        return INFINITY;
    const struct profile_wake *first = (void *)thread->wakes->data;
    const struct profile_wake *wake = thread_wake_before(thread, nextafter(time, INFINITY));
    if (wake && wake->end > time)
        return wake->end;
    wake = wake ? wake + 1 : first;
    return wake < first + thread->wakes->len ? wake->start : INFINITY;
}

static void add_pieces(const struct profile *profile, const struct profile_thread *thread,
                       size_t index, struct profile_range leg, Column *pieces)
{
    const Column *samples = thread_timed_samples(thread);
    struct profile_sample sample = *sample_at(samples, index);
    if (!sample_clip(&sample, leg))
        return;
    if (!is_blocked(profile, &sample)) {
        column_append(pieces, &sample);
        return;
    }
    double start = sample.time, end = sample.time + sample.weight;
    while (start < end) {
        double next = next_boundary(thread, start + ROUNDING_MS);
        struct profile_range part = {start, next < end - ROUNDING_MS ? next : end};
        struct profile_sample piece = sample;
        sample_clip(&piece, part);
        column_append(pieces, &piece);
        start = part.end;
    }
}

Column *path_samples(const struct profile *profile, const struct profile_thread *thread)
{
    const Column *samples = thread_timed_samples(thread);
    Column *pieces = column_of(struct profile_sample);
    if (!thread->legs)
        return pieces;
    FOR_EACH(const struct profile_range, leg, thread->legs) {
        size_t i = samples_count_before(samples, leg->start);
        for (i -= i > 0; i < samples->len && sample_at(samples, i)->time < leg->end; i++)
            add_pieces(profile, thread, i, *leg, pieces);
    }
    return pieces;
}

double path_sample_explained(const struct profile *profile, const struct profile_thread *thread,
                             const struct profile_sample *sample)
{
    enum thread_state state = profile_stack_state(profile, sample->stack);
    if (state != STATE_BLOCKED)
        return state == STATE_UNKNOWN ? 0 : sample->weight;
    return path_sample_cause(path_sample_wake(thread, sample), sample) ? sample->weight : 0;
}

enum sample_cause path_sample_cause(const struct profile_wake *wake,
                                    const struct profile_sample *sample)
{
    if (!wake)
        return CAUSE_UNKNOWN;
    if (wake->kind == WAKE_TIMEOUT || wake->kind == WAKE_DISK)
        return wake->kind == WAKE_DISK ? CAUSE_DISK : CAUSE_TIMEOUT;
    if (!wake->waker_tid)
        return CAUSE_UNKNOWN;
    if (sample->time + sample->weight / 2 >= wake->time - ROUNDING_MS)
        return CAUSE_WAKING;
    return wake->deadline > 0 ? CAUSE_TIMEOUT : CAUSE_UNKNOWN;
}
