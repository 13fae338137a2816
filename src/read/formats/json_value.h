/* The values of a JSON document. Asking one for what it is not gives a default, so lookups chain.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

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
    const struct json_tape *tape;
    const uint8_t *at;
};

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
