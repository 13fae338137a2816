#include "read/answer/markers.h"

#include <math.h>

#include "read/profile/files.h"

struct tally {
    size_t count;
    GArray *durations;
};

static int compare_durations(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

/* By nearest rank, so that it is a duration that occurred. */
static double percentile(const GArray *sorted, size_t percent)
{
    return sorted->len ? g_array_index(sorted, double, (sorted->len * percent + 99) / 100 - 1)
                       : NAN;
}

static struct marker_statistics summarize(const char *name, const struct tally *tally)
{
    GArray *durations = tally->durations;
    g_array_sort(durations, compare_durations);
    struct marker_statistics statistics = {
        .name = name,
        .count = tally->count,
        .total = durations->len ? 0 : NAN,
        .median = percentile(durations, 50),
        .p90 = percentile(durations, 90),
        .p99 = percentile(durations, 99),
        .longest = percentile(durations, 100),
    };
    FOR_EACH(const double, duration, durations)
        statistics.total += *duration;
    return statistics;
}

static int compare_statistics(const void *left, const void *right)
{
    const struct marker_statistics *a = left, *b = right;
    double first = fmax(a->total, -1), second = fmax(b->total, -1);
    if (first != second)
        return first < second ? 1 : -1;
    return a->count != b->count ? (a->count < b->count ? 1 : -1) : g_strcmp0(a->name, b->name);
}

GArray *marker_statistics(const struct profile *profile)
{
    g_autoptr(GHashTable) tallies = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    FOR_EACH(const struct profile_thread, thread, profile->threads) {
        FOR_EACH(const struct profile_marker, marker, thread->markers) {
            if (marker_is_file_call(profile, marker))
                continue;
            struct tally *tally = g_hash_table_lookup(tallies, marker->name);
            if (!tally) {
                tally = g_new0(struct tally, 1);
                tally->durations = g_array_new(false, false, sizeof(double));
                g_hash_table_insert(tallies, (char *)marker->name, tally);
            }
            tally->count++;
            double duration = marker->end - marker->start;
            if (marker->phase == PHASE_INTERVAL)
                g_array_append_val(tally->durations, duration);
        }
    }

    GArray *all = g_array_new(false, false, sizeof(struct marker_statistics));
    GHashTableIter iterator;
    void *name, *tally;
    for (g_hash_table_iter_init(&iterator, tallies);
         g_hash_table_iter_next(&iterator, &name, &tally);) {
        struct marker_statistics statistics = summarize(name, tally);
        g_array_append_val(all, statistics);
        g_array_unref(((struct tally *)tally)->durations);
    }
    g_array_sort(all, compare_statistics);
    return all;
}
