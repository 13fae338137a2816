#include "read/answer/markers.h"

#include <math.h>

#include "common/base/order.h"
#include "read/answer/grouping.h"
#include "read/profile/files.h"
#include "read/profile/wait_markers.h"

/* By nearest rank, so that it is a duration that occurred. */
static double percentile(const GArray *longest_first, size_t percent)
{
    size_t count = longest_first->len;
    return count ? g_array_index(longest_first, double, count - (count * percent + 99) / 100) : NAN;
}

static void summarize(struct marker_statistics *row, GArray *durations)
{
    sort_largest_first(durations, 0);
    row->median = percentile(durations, 50);
    row->p90 = percentile(durations, 90);
    row->p99 = percentile(durations, 99);
    row->longest = percentile(durations, 100);
    row->total = durations->len ? row->total : NAN;
}

DEFINE_ORDER(compare_statistics, struct marker_statistics, COMPARE(fmax(b->total, -1), fmax(a->total, -1)) ?: COMPARE(b->count, a->count) ?: g_strcmp0(a->name, b->name))

GArray *marker_statistics(const struct profile *profile)
{
    struct grouping names = grouping_create(sizeof(struct marker_statistics));
    g_autoptr(GPtrArray) durations = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    FOR_EACH(const struct profile_thread, thread, profile->threads) {
        g_autoptr(Column) markers = thread_shown_markers(thread);
        FOR_EACH(const struct profile_marker, marker, markers) {
            if (marker->schema != WAIT_MARKER && marker_is_file_call(profile, marker))
                continue;
            struct marker_statistics *row = grouping_row(&names, (uintptr_t)marker->name, 0);
            if (!row->count++)
                g_ptr_array_add(durations, array_of(double));
            row->name = marker->name;
            if (marker->phase != PHASE_INTERVAL)
                continue;
            double duration = marker->end - marker->start;
            row->total += duration;
            g_array_append_val(durations->pdata[grouping_index(&names, row)], duration);
        }
    }
    GArray *rows = grouping_finish(&names);
    for (size_t i = 0; i < rows->len; i++)
        summarize(&g_array_index(rows, struct marker_statistics, i), durations->pdata[i]);
    g_array_sort(rows, compare_statistics);
    return rows;
}
