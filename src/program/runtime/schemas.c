#include "program/runtime/schemas.h"

#include <stdlib.h>
#include <string.h>

#include "program/runtime/caller.h"
#include "program/runtime/safe/draft.h"

struct setae_schema {
    _Atomic uint64_t declared_at; /* the moment of joining of the member that last declared it */
    atomic_bool is_used;
    setae_schema *previous; /* so that leak checkers see that they are meant to last */
    size_t size;            /* of the record */
    union {
        struct record_schema record;
        char room[sizeof(struct record_schema) + (1 + 2 * WIRE_MAX_FIELDS) * (WIRE_MAX_NAME + 1)];
    };
};

static setae_schema *_Atomic latest;
static _Atomic uint32_t last_number;

static void append(setae_schema *schema, const char *text)
{
    schema->size = copy_text(schema->room + schema->size, text, WIRE_MAX_NAME) - schema->room;
}

setae_schema *schema_create(const char *name)
{
    KEEP_ERRNO;
    setae_schema *schema = calloc(1, sizeof *schema);
    if (!schema)
        return NULL;
    schema->record.number = ++last_number;
    schema->size = sizeof schema->record;
    append(schema, name);
    schema->previous = atomic_exchange(&latest, schema);
    return schema;
}

int schema_add(setae_schema *schema, const char *key, const char *label, enum setae_format format,
               enum setae_graph graph)
{
    if (!schema || !key || !*key || (unsigned)format > SETAE_STRING ||
        (unsigned)graph > SETAE_FILLED_LINE)
        return -EINVAL;
    if (schema->is_used)
        return -EBUSY;
    struct record_schema *record = &schema->record;
    if (record->field_count == WIRE_MAX_FIELDS)
        return -E2BIG;
    record->formats[record->field_count] = format;
    record->graphs[record->field_count++] = graph;
    append(schema, key);
    append(schema, label);
    return 0;
}

unsigned schema_field_count(const setae_schema *schema)
{
    return schema->record.field_count;
}

uint32_t schema_declare(const setae_schema *declared, const struct link *link)
{
    setae_schema *schema = (setae_schema *)declared;
    if (schema->declared_at != link->name.join_ticks) {
        schema->is_used = true;
        struct draft draft;
        void *record = draft_begin(&draft, schema->size, DROP_FACT);
        if (!record)
            return 0;
        memcpy(record, schema->room, schema->size);
        draft_commit(&draft, RECORD_SCHEMA, schema->size, link->name.pid, link_ticks());
        schema->declared_at = link->name.join_ticks;
    }
    return schema->record.number;
}
