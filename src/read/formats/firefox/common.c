#include "read/formats/firefox/common.h"

const char *const marker_display_names[MARKER_DISPLAY_COUNT] = {
    "marker-chart", "marker-table", "timeline-overview", "timeline-ipc", "timeline-fileio"};

bool is_string_index_field(const struct profile_schema *schema, const char *interned_key)
{
    FOR_EACH(const struct profile_field, field, schema->fields) {
        if (field->key == interned_key)
            return g_str_equal(field->format, "unique-string") ||
                   g_str_has_suffix(field->format, "flow-id");
    }
    return false;
}

bool is_for_viewer_only(const char *schema_or_key)
{
    return g_str_equal(schema_or_key, WAKE_SCHEMA) || g_str_equal(schema_or_key, LEG_SCHEMA) ||
           g_str_has_prefix(schema_or_key, ADDED_KEY);
}

bool is_added_schema(const char *name)
{
    return is_for_viewer_only(name) || g_str_equal(name, PRIVATE_SCHEMA) ||
           g_str_equal(name, FILE_TOTAL_SCHEMA) || g_str_equal(name, KERNEL_IO_SCHEMA);
}

size_t find_first_of_thread(const GArray *rows, uint32_t thread)
{
    size_t row_size = g_array_get_element_size((GArray *)rows);
    return COUNT_WHILE(i, rows->len, *(const uint32_t *)(rows->data + i * row_size) < thread);
}
