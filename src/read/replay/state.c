#include "read/replay/state.h"

#include <math.h>

const struct chunk_string *replay_bytes(const struct replay *replay, uint32_t number)
{
    if (number == 0 || number > replay->strings->len)
        return NULL;
    return &g_array_index(replay->strings, struct chunk_string, number - 1);
}

const char *replay_string(const struct replay *replay, uint32_t number)
{
    struct chunk_string *string = (struct chunk_string *)replay_bytes(replay, number);
    if (string && !string->interned)
        string->interned = profile_intern(replay->profile, string->bytes);
    return string ? string->interned : NULL;
}

struct past_thread *replay_thread(const struct replay *replay, uint32_t serial)
{
    struct past_thread *thread = g_hash_table_lookup(replay->threads, GUINT_TO_POINTER(serial));
    return thread && thread->index != PROFILE_NONE ? thread : NULL;
}

static bool is_known(const struct profile_value *value)
{
    return value->key &&
           (value->type == VALUE_STRING ? value->string && *value->string : !isnan(value->number));
}

void replay_add_marker(struct replay *replay, uint32_t thread, const struct own_marker *marker)
{
    const struct own_schema *schema = marker->schema;
    size_t field_count = 0, value_count = 0;
    while (field_count < G_N_ELEMENTS(schema->fields) && schema->fields[field_count].key)
        field_count++;
    struct profile_value values[G_N_ELEMENTS(marker->values)];
    for (size_t i = 0; i < G_N_ELEMENTS(values); i++) {
        if (is_known(&marker->values[i]))
            values[value_count++] = marker->values[i];
    }
    struct profile_marker row = {
        .name = marker->name,
        .start = replay_time(replay, marker->start),
        .end = marker->end ? replay_time(replay, marker->end) : NAN,
        .schema = profile_add_schema(replay->profile, schema->name, schema->label, schema->display,
                                     schema->fields, field_count),
        .category = marker->category,
        .phase = marker->end ? PHASE_INTERVAL : PHASE_INSTANT,
    };
    profile_add_marker(replay->profile, thread, row, NULL, values, value_count);
}
