#include "read/profile_builder/marker_schemas.h"

#include <string.h>

#define PLAIN_NAME "Marker"

static const char *const reserved_names[] = {
    /* The viewer's */
    "IPC", "Network", "GCSlice", "GCMajor", "GCMinor", "CompositorScreenshot", "Text", "Log",
    "JS allocation", "Native allocation", "tracing", "FileIO",
    /* Setae's */
    PLAIN_NAME, "Exec", "Exit", "Priority", "Wait", "Gap", GAP_SCHEMA, "Profiler", NULL};

static const char *const reserved_keys[] = {"type",
                                            "stack",
                                            "cause",
                                            "startTime",
                                            "endTime",
                                            "innerWindowID",
                                            "otherPid",
                                            FIELD_KEY_TEXT,
                                            CAUSE_THREAD_KEY,
                                            FIELD_KEY_FLOW,
                                            FIELD_KEY_FLOW_END,
                                            NULL};

static const struct profile_field common_fields[] = {
    {FIELD_KEY_TEXT, "Text", "string"},
    {CAUSE_THREAD_KEY, "Stack from thread", "string"},
    {FIELD_KEY_FLOW, "Flow", "flow-id"},
    {FIELD_KEY_FLOW_END, "Ends flow", "terminating-flow-id"},
};

struct marker_schemas marker_schemas_create(struct past *past)
{
    return (struct marker_schemas){
        past, kept_array(past->keeper, struct chunk_schema),
        kept_table(past->keeper, g_str_hash, g_str_equal, g_free, g_free), PROFILE_NONE};
}

/* Two schemas of one name but different fields must not share it. */
static char *free_name(struct marker_schemas *schemas, const char *wanted, const char *signature)
{
    for (unsigned attempt = 1 + g_strv_contains(reserved_names, wanted);; attempt++) {
        char *name = attempt > 1 ? g_strdup_printf("%s (%u)", wanted, attempt) : g_strdup(wanted);
        const char *taken = g_hash_table_lookup(schemas->signatures, name);
        if (!taken)
            g_hash_table_insert(schemas->signatures, g_strdup(name), g_strdup(signature));
        if (!taken || g_str_equal(taken, signature))
            return name;
        g_free(name);
    }
}

static struct profile_field field_of(const struct past *past, const struct stored_field *stored)
{
    static const char *const formats[] = {"integer",  "decimal",    "bytes",
                                          "duration", "percentage", "string"};
    static const char *const graphs[] = {NULL, "bar", "line", "line-filled"};
    const char *key = past_string(past, stored->key), *label = past_string(past, stored->label);
    if (!key || stored->format > FIELD_STRING || stored->graph > GRAPH_LINE_FILLED)
        return (struct profile_field){0};
    bool is_reserved = g_strv_contains(reserved_keys, key) || is_payload_time(key);
    g_autofree char *own_key = g_strconcat(key, is_reserved ? "_" : "", NULL);
    return (struct profile_field){profile_intern(past->profile, own_key), label ? label : key,
                                  formats[stored->format],
                                  stored->format == FIELD_STRING ? NULL : graphs[stored->graph]};
}

static void read_schema(struct marker_schemas *schemas, const struct entry_schema *entry)
{
    const struct stored_field *stored = (const void *)(entry + 1);
    size_t room = (entry->header.words * ENTRY_ALIGNMENT - sizeof *entry) / sizeof *stored,
           count = 0;
    struct chunk_schema schema = {.field_count =
                                      MIN(MIN(entry->header.detail, room), MARKER_MAX_FIELDS)};
    struct profile_field fields[MARKER_MAX_FIELDS + G_N_ELEMENTS(common_fields)];
    g_autoptr(GString) signature = g_string_new(NULL);
    g_autoptr(GString) label = g_string_new("{marker.data." FIELD_KEY_TEXT "}");

    for (size_t i = 0; i < schema.field_count; i++) {
        struct profile_field field = field_of(schemas->past, &stored[i]);
        for (size_t earlier = 0; earlier < i; earlier++)
            field.key = schema.keys[earlier] == field.key ? NULL : field.key;
        schema.keys[i] = field.key;
        schema.formats[i] = stored[i].format;
        if (!field.key)
            continue;
        fields[count++] = field;
        g_string_append_printf(signature, "%s\n%s\n%d\n", field.key, field.format, stored[i].graph);
        if (!strpbrk(field.key, "{}.?"))
            g_string_append_printf(label, " {marker.data.%s}", field.key);
    }
    memcpy(fields + count, common_fields, sizeof common_fields);
    const char *wanted = past_string(schemas->past, entry->name);
    g_autofree char *name =
        free_name(schemas, wanted && *wanted ? wanted : PLAIN_NAME, signature->str);
    schema.index =
        profile_add_schema(schemas->past->profile, name, label->str, DISPLAY_CHART | DISPLAY_TABLE,
                           fields, count + G_N_ELEMENTS(common_fields));
    g_array_append_val(schemas->of_chunk, schema);
}

void marker_schemas_read(struct marker_schemas *schemas, const struct entry_header *entry)
{
    if (entry->type == ENTRY_CHUNK)
        g_array_set_size(schemas->of_chunk, 0);
    else if (entry->type == ENTRY_SCHEMA)
        read_schema(schemas, (const void *)entry);
}

const struct chunk_schema *marker_schemas_at(const struct marker_schemas *schemas, uint32_t number)
{
    if (number == 0 || number > schemas->of_chunk->len)
        return NULL;
    return &g_array_index(schemas->of_chunk, struct chunk_schema, number - 1);
}

uint32_t marker_schemas_plain(struct marker_schemas *schemas)
{
    if (schemas->plain == PROFILE_NONE)
        schemas->plain = profile_add_schema(
            schemas->past->profile, PLAIN_NAME, "{marker.data." FIELD_KEY_TEXT "}",
            DISPLAY_CHART | DISPLAY_TABLE, common_fields, G_N_ELEMENTS(common_fields));
    return schemas->plain;
}

uint32_t marker_schemas_for_messages(struct marker_schemas *schemas)
{
    static const struct profile_field fields[] = {
        {"messageType", "Type", "string"},
        {"messageSeqno", "Id", "integer"},
        {"otherPid", "Other process", "pid"},
    };
    return profile_add_schema(schemas->past->profile, "IPC", "{marker.data.messageType}",
                              DISPLAY_CHART | DISPLAY_TABLE | DISPLAY_IPC, fields,
                              G_N_ELEMENTS(fields));
}
