#include "read/analysis/diff.h"

#include <math.h>

#include "common/base/text.h"
#include "read/analysis/hotspots.h"
#include "read/profile/row_index.h"
#include "read/profile/scripts.h"
#include "read/profile/totals.h"

/* A run that mostly sleeps may double its little CPU time by chance. */
#define NEGLIGIBLE_SHARE_OF_WALL 0.01

static uint64_t hash_change(const void *row)
{
    return g_str_hash(((const struct function_change *)row)->name);
}

static gboolean equal_changes(const void *left, const void *right)
{
    const struct function_change *a = left, *b = right;
    return g_str_equal(a->name, b->name) && g_strcmp0(a->library, b->library) == 0;
}

/* By function. Two builds of a program often have two file names, so its own code gets none. */
static const char **find_library_names(const struct profile *profile)
{
    const char **names = g_new0(const char *, profile->functions->len + 1);
    FOR_EACH(const struct profile_frame, frame, profile->frames) {
        const char *file = profile_function_at(profile, frame->function)->file;
        if (file && frame_is_script(profile, frame)) /* whose folder may differ between runs */
            names[frame->function] = strrchr(file, '/') ? strrchr(file, '/') + 1 : file;
        else if (frame->category != CATEGORY_PROGRAM)
            names[frame->function] = profile_library_name(profile, frame->function);
    }
    return names;
}

static struct function_change *change_of(struct row_index *changes, const struct profile *profile,
                                         const char **libraries, uint32_t function)
{
    struct function_change key = {profile_function_at(profile, function)->name,
                                  libraries[function]};
    uint32_t row = row_index_add(changes, &key);
    return &g_array_index(changes->rows, struct function_change, row);
}

static int compare_starts(const void *left, const void *right)
{
    const struct profile_range *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

/* Less than the whole recording once a filter has left out what lasted longer. */
static double time_with_a_thread(const struct profile *profile)
{
    g_autoptr(GArray) lives = g_array_new(false, false, sizeof(struct profile_range));
    FOR_EACH(const struct profile_thread, thread, profile->threads) {
        struct profile_range life = {fmax(thread->start, profile->meta.start),
                                     fmin(thread->end, profile->meta.end)};
        g_array_append_val(lives, life);
    }
    g_array_sort(lives, compare_starts);
    double total = 0, reached = -INFINITY;
    FOR_EACH(const struct profile_range, life, lives) {
        total += fmax(life->end - fmax(life->start, reached), 0);
        reached = fmax(reached, life->end);
    }
    return total;
}

static void add_side(struct diff *diff, struct row_index *running, struct row_index *waits,
                     const struct profile *profile, enum side side)
{
    g_autofree double *weights = profile_stack_weights(profile);
    g_autoptr(GArray) functions = hotspots_by_function(profile, weights);
    g_autoptr(GArray) sites = hotspots_by_wait(profile, weights);
    g_autofree const char **libraries = find_library_names(profile);
    diff->wall[side] = time_with_a_thread(profile);
    FOR_EACH(const struct function_times, times, functions) {
        struct function_change *change = change_of(running, profile, libraries, times->function);
        change->self[side] += times->running.self;
        change->total[side] += times->running.total;
        change_of(waits, profile, libraries, times->function)->total[side] += times->waiting.total;
    }
    FOR_EACH(const struct wait_site, site, sites) {
        change_of(waits, profile, libraries, site->caller)->self[side] += site->time;
        diff->waiting[side] += site->time;
    }
    FOR_EACH(const struct profile_thread, thread, profile->threads) {
        FOR_EACH(const struct profile_sample, sample, thread->samples)
            diff->cpu[side] += sample_cpu_time(profile, sample);
    }
}

static int compare_changes(const void *left, const void *right)
{
    const struct function_change *a = left, *b = right;
    double first = fabs(a->self[AFTER] - a->self[BEFORE]);
    double second = fabs(b->self[AFTER] - b->self[BEFORE]);
    return (first < second) - (first > second);
}

static GArray *finish_changes(struct row_index *index)
{
    GArray *changes = index->rows;
    row_index_clear(index);
    size_t kept = 0;
    FOR_EACH(const struct function_change, change, changes) {
        if (change->total[BEFORE] > 0 || change->total[AFTER] > 0)
            g_array_index(changes, struct function_change, kept++) = *change;
    }
    g_array_sort(g_array_set_size(changes, kept), compare_changes);
    return changes;
}

static struct row_index create_changes(void)
{
    return (struct row_index){g_array_new(false, false, sizeof(struct function_change)),
                              hash_change, equal_changes};
}

struct diff diff_create(const struct profile *before, const struct profile *after)
{
    struct diff diff = {0};
    struct row_index running = create_changes(), waits = create_changes();
    add_side(&diff, &running, &waits, before, BEFORE);
    add_side(&diff, &running, &waits, after, AFTER);
    diff.running = finish_changes(&running);
    diff.waits = finish_changes(&waits);
    return diff;
}

void diff_clear(struct diff *diff)
{
    g_array_unref(diff->running);
    g_array_unref(diff->waits);
}

static char *growth_text(const char *what, const double times[SIDE_COUNT], double share)
{
    g_autofree char *before = text_from_milliseconds(times[BEFORE]);
    g_autofree char *after = text_from_milliseconds(times[AFTER]);
    return g_strdup_printf("%s time grew from %s to %s, which is more than %g%%", what, before,
                           after, 100 * share);
}

char *diff_regression(const struct diff *diff, double share)
{
    if (diff->wall[AFTER] > diff->wall[BEFORE] * (1 + share))
        return growth_text("wall", diff->wall, share);
    double allowed = fmax(diff->cpu[BEFORE] * share, diff->wall[BEFORE] * NEGLIGIBLE_SHARE_OF_WALL);
    return diff->cpu[AFTER] - diff->cpu[BEFORE] > allowed ? growth_text("CPU", diff->cpu, share)
                                                          : NULL;
}
