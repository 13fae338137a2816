#include "read/profile/files.h"

#include <math.h>

/* Files round a profile's ends and a marker's differently. */
#define ROUNDING 0.0025

bool is_file_sums_schema(const char *name)
{
    return g_strcmp0(name, FILE_TOTAL_SCHEMA) == 0 || g_strcmp0(name, KERNEL_IO_SCHEMA) == 0;
}

static const char *schema_name(const struct profile *profile, const struct profile_marker *marker)
{
    return marker->schema == PROFILE_NONE ? "" : profile_schema_at(profile, marker->schema)->name;
}

bool marker_is_about_files(const struct profile *profile, const struct profile_marker *marker)
{
    const char *name = schema_name(profile, marker);
    return profile->meta.has_states &&
           (is_file_sums_schema(name) || g_str_equal(name, FILE_CALL_SCHEMA));
}

static const struct profile_value *value_of(const struct profile *profile,
                                            const struct profile_marker *marker, const char *key,
                                            enum value_type type)
{
    for (size_t i = 0; i < marker->value_count; i++) {
        const struct profile_value *value =
            &g_array_index(profile->values, struct profile_value, marker->first_value + i);
        if (value->type == type && g_str_equal(value->key, key))
            return value;
    }
    return NULL;
}

static double number_of(const struct profile *profile, const struct profile_marker *marker,
                        const char *key, double otherwise)
{
    const struct profile_value *value = value_of(profile, marker, key, VALUE_NUMBER);
    return value ? value->number : otherwise;
}

static void add_total(GArray *rows, GHashTable *places, const struct profile *profile,
                      const struct profile_marker *marker)
{
    const struct profile_value *path = value_of(profile, marker, "filename", VALUE_STRING);
    if (!path)
        return;
    unsigned place = GPOINTER_TO_UINT(g_hash_table_lookup(places, path->string));
    if (!place) {
        place = g_array_append_vals(rows, &(struct file_row){path->string}, 1)->len;
        g_hash_table_insert(places, (char *)path->string, GUINT_TO_POINTER(place));
    }
    struct file_row *row = &g_array_index(rows, struct file_row, place - 1);
    row->calls += number_of(profile, marker, "calls", 0);
    row->misses += number_of(profile, marker, "misses", 0);
    row->read += number_of(profile, marker, "read", 0);
    row->written += number_of(profile, marker, "written", 0);
    row->ms += number_of(profile, marker, "ms", 0);
}

/* The count is of the whole life, so it says nothing of a part of that. */
static void add_kernel_count(struct file_study *study, const struct profile *profile,
                             const struct profile_marker *marker)
{
    bool is_whole = marker->start >= profile->meta.start - ROUNDING &&
                    marker->end <= profile->meta.end + ROUNDING;
    study->is_recorded = true;
    study->kernel_read += is_whole ? number_of(profile, marker, "read", NAN) : NAN;
    study->kernel_written += is_whole ? number_of(profile, marker, "written", NAN) : NAN;
    study->unseen_read += number_of(profile, marker, "unseenRead", NAN);
    study->unseen_written += number_of(profile, marker, "unseenWritten", NAN);
}

static int compare_costliest_first(const void *left, const void *right)
{
    const struct file_row *a = left, *b = right;
    return (a->ms < b->ms) - (a->ms > b->ms) ?: g_strcmp0(a->path, b->path);
}

static int compare_most_missed_first(const void *left, const void *right)
{
    const struct file_row *a = left, *b = right;
    return (a->misses < b->misses) - (a->misses > b->misses) ?: compare_costliest_first(a, b);
}

struct file_study file_study_create(const struct profile *profile)
{
    struct file_study study = {false, array_of(struct file_row), array_of(struct file_row)};
    g_autoptr(GArray) rows = array_of(struct file_row);
    g_autoptr(GHashTable) places = g_hash_table_new(NULL, NULL);
    bool has_schemas = false;
    FOR_EACH(const struct profile_schema, schema, profile->schemas)
        has_schemas |= is_file_sums_schema(schema->name);
    for (uint32_t i = 0; has_schemas && i < profile->threads->len; i++) {
        FOR_EACH(const struct profile_marker, marker, profile_thread_at(profile, i)->markers) {
            if (g_str_equal(schema_name(profile, marker), FILE_TOTAL_SCHEMA))
                add_total(rows, places, profile, marker);
            else if (g_str_equal(schema_name(profile, marker), KERNEL_IO_SCHEMA))
                add_kernel_count(&study, profile, marker);
        }
    }
    bool is_counted = study.is_recorded && !isnan(study.kernel_read + study.kernel_written);
    study.is_recorded |= rows->len > 0;
    if (!is_counted)
        study.kernel_read = study.kernel_written = NAN;
    study.unseen_read = is_counted ? fmax(study.unseen_read, 0) : NAN;
    study.unseen_written = is_counted ? fmax(study.unseen_written, 0) : NAN;
    FOR_EACH(const struct file_row, row, rows) {
        if (row->calls > row->misses)
            g_array_append_vals(study.found, row, 1);
        if (row->misses > 0)
            g_array_append_vals(study.missing, row, 1);
    }
    g_array_sort(study.found, compare_costliest_first);
    g_array_sort(study.missing, compare_most_missed_first);
    return study;
}

void file_study_clear(struct file_study *study)
{
    g_array_unref(study->found);
    g_array_unref(study->missing);
}
