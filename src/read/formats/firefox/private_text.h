/*
 * Before an upload the viewer blanks marker fields of the format "sanitized-string", but copies
 * `meta` whole. So in a file, the model's command lines, host names, and any text with a path or an
 * address lie in markers of a schema of their own, each of which says where its text belongs.
 */
#pragma once

#include "read/formats/firefox/reader.h"
#include "read/formats/json_writer.h"

#define PRIVATE_FORMAT "sanitized-string"

struct private_text {
    uint32_t thread;  /* that shows the marker */
    const char *name; /* of the marker */
    const char *of;   /* which member of the model */
    uint32_t index;   /* of the finding, findings' clue, fact or object */
    const char *text;
};

/* An array of struct private_text, in the order of their threads. Sentences go to `kept`. */
GArray *private_texts_of(const struct profile *profile, GStringChunk *kept);
/* Puts back what a file's marker holds, unless the viewer has blanked it. */
void private_text_restore(struct firefox_reader *reader, const struct private_text *text);

/* Whether it is the name of something that its thread waited for, which the caller puts back. */
bool is_private_object(const struct private_text *text);

/* Whether the profile's command is its first process's, and so has no marker of its own. */
bool has_command_of_first_process(const struct profile *profile);

/* Writes what `meta` may hold of a text: all before its first path or address. */
void put_public_part(yajl_gen json, const char *key, const char *text);

/* The set of the schemas' plain text fields that must be given PRIVATE_FORMAT. */
GHashTable *private_fields_of(const struct profile *profile);
