#include "record/rings/schemas.h"

#include "record/rings/decoder.h"
#define SETAE_DISABLE /* only its numbers are needed here */
#include "common/wire/public.h"

#define SAME(ours, theirs) ((int)(ours) == (int)(theirs))
_Static_assert(SAME(FIELD_INTEGER, SETAE_INTEGER) && SAME(FIELD_DECIMAL, SETAE_DECIMAL) &&
                   SAME(FIELD_BYTES, SETAE_BYTES) && SAME(FIELD_DURATION, SETAE_DURATION) &&
                   SAME(FIELD_PERCENTAGE, SETAE_PERCENTAGE) && SAME(FIELD_STRING, SETAE_STRING) &&
                   SAME(GRAPH_BAR, SETAE_BARS) && SAME(GRAPH_LINE, SETAE_LINE) &&
                   SAME(GRAPH_LINE_FILLED, SETAE_FILLED_LINE) &&
                   MARKER_MAX_FIELDS == WIRE_MAX_FIELDS,
               "passed on as they are");

#define CONTENT_OFFSET offsetof(struct record_schema, field_count)

/* The schema's strings point into the record. */
struct stored_schema {
    struct marker_schema schema;
    _Alignas(RECORD_ALIGNMENT) char record[];
};

GHashTable *schemas_create(void)
{
    return g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref,
                                 g_free);
}

/* Returns the size of the part of the record that is in use, or 0 if it makes no sense. */
static size_t parse(const struct record_header *header, struct marker_schema *schema)
{
    struct record_cursor cursor = record_cursor(header);
    const struct record_schema *record = record_take(&cursor, sizeof *record);
    schema->name = record_take_string(&cursor, WIRE_MAX_NAME);
    if (!record || !schema->name || record->field_count > WIRE_MAX_FIELDS)
        return 0;
    schema->field_count = record->field_count;
    for (uint32_t i = 0; i < record->field_count; i++) {
        const char *key = record_take_string(&cursor, WIRE_MAX_NAME);
        const char *label = record_take_string(&cursor, WIRE_MAX_NAME);
        if (!key || !label || record->formats[i] > FIELD_STRING ||
            record->graphs[i] > GRAPH_LINE_FILLED)
            return 0;
        schema->fields[i] = (struct marker_field){key, *label ? label : NULL, record->formats[i],
                                                  record->graphs[i]};
    }
    return cursor.at - (const char *)header;
}

static struct stored_schema *intern(GHashTable *schemas, const struct record_header *record,
                                    size_t size)
{
    g_autoptr(GBytes) content =
        g_bytes_new((const char *)record + CONTENT_OFFSET, size - CONTENT_OFFSET);
    struct stored_schema *stored = g_hash_table_lookup(schemas, content);
    if (stored || g_hash_table_size(schemas) >= MAX_SCHEMAS)
        return stored;

    stored = g_malloc0(sizeof *stored + record_round(size));
    struct record_header *copy = memcpy(stored->record, record, size);
    copy->words = record_round(size) / RECORD_ALIGNMENT;
    parse(copy, &stored->schema);
    stored->schema.id = g_hash_table_size(schemas) + 1;
    g_hash_table_insert(schemas, g_steal_pointer(&content), stored);
    return stored;
}

bool schemas_declare(GHashTable *schemas, struct member *member, const struct record_header *record)
{
    struct marker_schema checked;
    size_t size = parse(record, &checked);
    if (size == 0)
        return false;
    if (!member->schemas)
        member->schemas = g_hash_table_new(NULL, NULL);
    struct stored_schema *stored = intern(schemas, record, size);
    uint32_t number = ((const struct record_schema *)record)->number;
    if (stored && g_hash_table_size(member->schemas) < MAX_SCHEMAS)
        g_hash_table_insert(member->schemas, GUINT_TO_POINTER(number), &stored->schema);
    return true;
}

const struct marker_schema *schemas_find(const struct member *member, uint32_t number)
{
    return number && member->schemas
               ? g_hash_table_lookup(member->schemas, GUINT_TO_POINTER(number))
               : NULL;
}
