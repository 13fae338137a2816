#include "read/render/page/page_markers.h"

#include <math.h>

#include "read/answer/grouping.h"
#include "read/profile/call_tree.h"
#include "read/profile/wait_markers.h"
#include "read/profile/wording.h"

#define MARKER_BUDGET 60000

static char *value_text(const struct profile *profile, const struct profile_value *value,
                        const char *format)
{
    if (value->type == VALUE_CLUES)
        return clues_text(profile, value->clues);
    if (value->type != VALUE_NUMBER)
        return g_strdup(value->type == VALUE_STRING ? value->string
                        : value->boolean            ? "yes"
                                                    : "no");
    if (g_str_equal(format, "duration") || g_str_equal(format, "milliseconds"))
        return text_from_milliseconds(value->number);
    if (g_str_equal(format, "percentage"))
        return g_strdup_printf("%.1f%%", 100 * value->number);
    bool is_unit = g_str_equal(format, "bytes") || g_str_has_suffix(format, "seconds");
    return g_strdup_printf("%.15g%s%s", value->number, is_unit ? " " : "", is_unit ? format : "");
}

/* Frees `text`, which may be NULL. */
static void add_detail(GString *details, const char *label, char *text)
{
    if (text)
        g_string_append_printf(details, "%s%s: %s", details->len ? " · " : "", label, text);
    g_free(text);
}

static char *marker_details(const struct profile *profile, const struct profile_thread *thread,
                            const struct profile_marker *marker)
{
    GString *details = g_string_new(NULL);
    FOR_EACH_VALUE(value, profile, marker) {
        if (marker->schema >= profile->schemas->len)
            break;
        FOR_EACH(const struct profile_field, field,
                 profile_schema_at(profile, marker->schema)->fields) {
            if (field->key == value->key && !field->is_hidden)
                add_detail(details, field->label, value_text(profile, value, field->format));
        }
    }
    for (int field = 0; marker->schema == WAIT_MARKER && field < WAIT_FIELD_COUNT; field++)
        add_detail(details, wait_schema.fields[field].label,
                   wake_field_text(profile, thread_wake_at(thread, marker->first_value), field));
    return g_string_free(details, false);
}

static double marker_length(const struct profile *profile, const struct profile_marker *marker)
{
    struct profile_range range = profile_marker_range(profile, marker);
    return fmax(range.end - range.start, 0);
}

struct marker_budget fit_marker_budget(const struct profile *profile)
{
    g_autoptr(GArray) lengths = g_array_new(false, false, sizeof(double));
    FOR_EACH(const struct profile_thread, thread, profile->threads) {
        g_autoptr(Column) markers = thread_shown_markers(thread);
        FOR_EACH(const struct profile_marker, marker, markers)
            g_array_append_vals(lengths, &(double){marker_length(profile, marker)}, 1);
    }
    if (lengths->len <= MARKER_BUDGET)
        return (struct marker_budget){-1};
    const double *longest = (void *)sort_largest_first(lengths, 0)->data;
    struct marker_budget budget = {longest[MARKER_BUDGET - 1], 0, lengths->len - MARKER_BUDGET};
    for (size_t i = 0; i < MARKER_BUDGET; i++)
        budget.shortest_left += longest[i] == budget.shortest;
    return budget;
}

void write_page_markers(yajl_gen json, const struct profile *profile,
                        const struct profile_thread *thread, const GArray *causes,
                        struct marker_budget *budget, struct page_strings *strings)
{
    g_autoptr(Column) markers = thread_shown_markers(thread);
    FOR_EACH(const struct profile_marker, marker, markers) {
        double length = marker_length(profile, marker);
        if (length < budget->shortest || (length == budget->shortest && !budget->shortest_left))
            continue;
        budget->shortest_left -= length == budget->shortest;
        double start = profile_marker_range(profile, marker).start - profile->meta.start;
        NUMBERS(to_microsecond(start), to_microsecond(length), string_of(strings, marker->name),
                string_from(strings, marker_details(profile, thread, marker)));
        if (marker->cause == PROFILE_NONE)
            NUMBERS(0, 0);
        else
            NUMBERS(g_array_index(causes, struct loose_stack, marker->cause).node,
                    g_array_index(profile->causes, struct profile_cause, marker->cause).tid);
    }
}
