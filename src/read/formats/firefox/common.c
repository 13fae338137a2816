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
