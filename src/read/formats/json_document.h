/*
 * A parsed JSON text, in less memory than the text. Members may come in any order, so a reader
 * needs the whole document; the trees of JSON libraries take five times the text and more.
 *
 * Asking a value for what it is not gives a default, so lookups chain without checks.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define JSON_SIZE_LIMIT (UINT64_C(2) << 30)
#define JSON_STRING_LIMIT (32 << 20)
#define JSON_DEPTH_LIMIT 64

typedef struct json_document JsonDocument;

struct json_document *json_document_create(void);
void json_document_destroy(struct json_document *document);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(JsonDocument, json_document_destroy)

/* Takes the text in pieces. After a failure the document can only be destroyed. */
bool json_document_feed(struct json_document *document, const void *text, size_t size,
                        GError **error);
bool json_document_finish(struct json_document *document, GError **error);

enum json_type {
    JSON_MISSING,
    JSON_NULL,
    JSON_BOOLEAN,
    JSON_NUMBER,
    JSON_STRING,
    JSON_ARRAY,
    JSON_OBJECT,
};

/* Valid while the document lives. All zero is a missing value. */
struct json {
    const struct json_document *document;
    const uint8_t *at;
};

struct json json_root(const struct json_document *document);
enum json_type json_type(struct json value);
struct json json_get(struct json object, const char *key);
double json_number(struct json value);      /* or NAN */
const char *json_string(struct json value); /* or NULL; may hold any bytes */
bool json_is_true(struct json value);
/* Gives back the memory of an object's members, which must not be looked at again. */
void json_discard(struct json object);

static inline bool json_is_absent(struct json value)
{
    return json_type(value) <= JSON_NULL;
}

struct json_cursor {
    struct json next;
    const uint8_t *end;
};

struct json_cursor json_elements(struct json array);
/* Yields a key, then its value, and so on. */
struct json_cursor json_members(struct json object);
/* A missing value after the last. */
struct json json_next(struct json_cursor *cursor);
/* Quickly takes elements for as long as they are plain numbers, from 0 to 1e15. Returns how many.
 */
size_t json_next_numbers(struct json_cursor *cursor, double *numbers, size_t most);

/* Assigns each element to `element`, a struct json that the caller has declared. */
#define JSON_FOR_EACH(element, array)                                \
    for (struct json_cursor element##_cursor = json_elements(array); \
         ((element) = json_next(&element##_cursor)).at;)
