#include "read/history_decoder/own_marker.h"

#include <math.h>

static bool is_known(const struct profile_value *value)
{
    if (value->type == VALUE_STRING)
        return value->string && *value->string;
    return value->key && (value->type != VALUE_NUMBER || !isnan(value->number));
}

void past_add_marker(struct past *past, uint32_t thread, const struct own_marker *marker)
{
    size_t value_count = 0;
    struct profile_value values[G_N_ELEMENTS(marker->values)];
    for (size_t i = 0; i < G_N_ELEMENTS(values); i++) {
        if (is_known(&marker->values[i]))
            values[value_count++] = marker->values[i];
    }
    struct profile_marker row = {
        .name = marker->name,
        .start = past_time(past, marker->start),
        .end = marker->end ? past_time(past, marker->end) : NAN,
        .schema = profile_add_fixed_schema(past->profile, marker->schema),
        .category = marker->category,
        .phase = marker->end ? PHASE_INTERVAL : PHASE_INSTANT,
    };
    profile_add_marker(past->profile, thread, row, NULL, values, value_count);
}
