/* The program's marker schemas, under names and keys that the viewer gives no meaning of its own.
 */
#pragma once

#include "read/history_decoder/past.h"

/* Fields that any of the program's markers may have. */
#define FIELD_KEY_TEXT "text"
#define FIELD_KEY_FLOW "flow"
#define FIELD_KEY_FLOW_END "flowEnd"

struct chunk_schema {
    uint32_t index; /* in the profile */
    size_t field_count;
    const char *keys[MARKER_MAX_FIELDS]; /* NULL for a field that is left out */
    enum field_format formats[MARKER_MAX_FIELDS];
};

struct marker_schemas {
    struct past *past;
    GArray *of_chunk;
    GHashTable *signatures; /* by the name in the profile */
    uint32_t plain;
};

struct marker_schemas marker_schemas_create(struct past *past);

/* Takes any entry. */
void marker_schemas_read(struct marker_schemas *schemas, const struct entry_header *entry);

/* NULL for 0, and for a number that the chunk has not defined. */
const struct chunk_schema *marker_schemas_at(const struct marker_schemas *schemas, uint32_t number);

/* Both return an index into the profile's schemas. */
uint32_t marker_schemas_plain(struct marker_schemas *schemas);
uint32_t marker_schemas_for_messages(struct marker_schemas *schemas);
