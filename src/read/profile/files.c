#include "read/profile/files.h"

#include <math.h>

/* Nearly every runtime maps a little to read. */
#define NOTABLE_MAPPING (1 << 20)

bool marker_is_file_call(const struct profile *profile, const struct profile_marker *marker)
{
    return profile->meta.has_states && marker->schema != PROFILE_NONE &&
           g_str_equal(profile_schema_at(profile, marker->schema)->name, FILE_CALL_SCHEMA);
}

void profile_add_file_total(struct profile *profile, uint32_t thread, struct file_total total)
{
    GArray **files = &profile_thread_at(profile, thread)->files;
    total.sums.path = profile_intern(profile, total.sums.path);
    *files = g_array_append_vals(*files ?: array_of(struct file_total), &total, 1);
}

static void add_sums(GHashTable *rows, const struct file_row *sums)
{
    struct file_row *row = g_hash_table_lookup(rows, sums->path);
    if (!row) {
        g_hash_table_insert(rows, (char *)sums->path, g_memdup2(sums, sizeof *sums));
        return;
    }
    row->calls += sums->calls;
    row->misses += sums->misses;
    row->read += sums->read;
    row->written += sums->written;
    row->ms += sums->ms;
}

DEFINE_ORDER(compare_costliest_first, struct file_row,
             COMPARE(b->ms, a->ms) ?: g_strcmp0(a->path, b->path))

DEFINE_ORDER(compare_most_missed_first, struct file_row,
             COMPARE(b->misses, a->misses) ?: compare_costliest_first(a, b))

struct file_study file_study_create(const struct profile *profile)
{
    struct file_study study = {false, array_of(struct file_row), array_of(struct file_row),
                               array_of(struct file_row)};
    g_autoptr(GHashTable) rows = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    FOR_EACH(const struct profile_thread, thread, profile->threads) {
        FOR_EACH(const struct file_total, total, thread->files)
            add_sums(rows, &total->sums);
    }
    FOR_EACH(const struct profile_process, process, profile->processes) {
        study.is_recorded |= process->io.is_followed;
        study.kernel_read += process->io.read;
        study.kernel_written += process->io.written;
        study.unseen_read += process->io.unseen_read;
        study.unseen_written += process->io.unseen_written;
    }
    bool is_counted = study.is_recorded && !isnan(study.kernel_read + study.kernel_written);
    study.is_recorded |= g_hash_table_size(rows) > 0;
    if (!is_counted)
        study.kernel_read = study.kernel_written = NAN;
    study.unseen_read = is_counted ? fmax(study.unseen_read, 0) : NAN;
    study.unseen_written = is_counted ? fmax(study.unseen_written, 0) : NAN;
    FOR_EACH_HELD(const struct file_row, row, rows) {
        if (path_is_way(row->path)) {
            if (row->written || !row->read || row->read >= NOTABLE_MAPPING)
                g_array_append_vals(study.uncounted, row, 1);
            continue;
        }
        if (row->calls > row->misses)
            g_array_append_vals(study.found, row, 1);
        if (row->misses > 0)
            g_array_append_vals(study.missing, row, 1);
    }
    g_array_sort(study.found, compare_costliest_first);
    g_array_sort(study.missing, compare_most_missed_first);
    g_array_sort(study.uncounted, compare_costliest_first);
    return study;
}

void file_study_clear(struct file_study *study)
{
    g_array_unref(study->found);
    g_array_unref(study->missing);
    g_array_unref(study->uncounted);
}
