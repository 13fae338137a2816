#include "read/profile/ranges.h"

#include <math.h>

#define range_at(ranges, i) g_array_index(ranges, struct profile_range, i)

void ranges_add(GArray **ranges, struct profile_range range)
{
    if (range.end <= range.start)
        return;
    if (!*ranges)
        *ranges = array_of(struct profile_range);
    g_array_append_val(*ranges, range);
}

DEFINE_ORDER(compare_starts, struct profile_range, COMPARE(a->start, b->start))

void ranges_settle(GArray *ranges)
{
    if (!ranges)
        return;
    g_array_sort(ranges, compare_starts);
    struct profile_range *last = (void *)ranges->data;
    FOR_EACH(const struct profile_range, range, ranges) {
        if (range->start <= last->end)
            last->end = fmax(last->end, range->end);
        else
            *++last = *range;
    }
    g_array_set_size(ranges, last - (struct profile_range *)ranges->data + 1);
}

bool ranges_meet(const GArray *ranges, struct profile_range range)
{
    size_t count = ranges ? ranges->len : 0;
    size_t low = COUNT_WHILE(i, count, range_at(ranges, i).end < range.start);
    return low < count && range_at(ranges, low).start <= range.end;
}

GArray *ranges_common(const GArray *first, const GArray *second)
{
    GArray *common = NULL;
    for (size_t i = 0, j = 0; first && second && i < first->len && j < second->len;) {
        struct profile_range a = range_at(first, i), b = range_at(second, j);
        ranges_add(&common, (struct profile_range){fmax(a.start, b.start), fmin(a.end, b.end)});
        if (a.end < b.end)
            i++;
        else
            j++;
    }
    return common;
}

double ranges_length(const GArray *ranges)
{
    double length = 0;
    for (size_t i = 0; ranges && i < ranges->len; i++)
        length += range_at(ranges, i).end - range_at(ranges, i).start;
    return length;
}

static void free_ranges(void *ranges)
{
    if (ranges)
        g_array_unref(ranges);
}

GPtrArray *ranges_by_thread(const struct profile *profile)
{
    GPtrArray *sets = g_ptr_array_new_with_free_func(free_ranges);
    g_ptr_array_set_size(sets, profile->threads->len);
    return sets;
}

size_t samples_count_before(const Column *samples, double time)
{
    return COUNT_WHILE(i, samples->len,
                       g_array_index(samples, struct profile_sample, i).time < time);
}

Column *samples_within(const Column *samples, const GArray *ranges)
{
    Column *parts = column_of(struct profile_sample);
    for (size_t r = 0; ranges && r < ranges->len; r++) {
        size_t first = samples_count_before(samples, range_at(ranges, r).start);
        size_t end = samples_count_before(samples, range_at(ranges, r).end);
        for (size_t i = first - (first > 0); i < end; i++) {
            struct profile_sample part = g_array_index(samples, struct profile_sample, i);
            if (sample_clip(&part, range_at(ranges, r)))
                column_append(parts, &part);
        }
    }
    return parts;
}

bool sample_clip(struct profile_sample *sample, struct profile_range window)
{
    double start = fmax(sample->time, window.start);
    double end = fmin(sample->time + sample->weight, window.end);
    if (start == sample->time && end == sample->time + sample->weight)
        return true;
    if (end <= start)
        return false;
    sample->cpu *= (end - start) / sample->weight;
    sample->time = start;
    sample->weight = end - start;
    return true;
}
