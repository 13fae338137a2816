/* How a parsed document is stored: each value is a tag and a few bytes, on one tape. */
#pragma once

#include <glib.h>
#include <stdint.h>
#include <string.h>

enum tag {
    TAG_NULL,
    TAG_FALSE,
    TAG_TRUE,
    TAG_ARRAY, /* these three: a 32-bit size, then that many bytes */
    TAG_OBJECT,
    TAG_STRING,
    TAG_DOUBLE, /* eight bytes */
    /* The low three bits of these two give the size of a little-endian number that follows. */
    TAG_WORD = 8,     /* an index into `words` */
    TAG_DECIMAL = 16, /* plus eight times the number of decimals; all the digits */
};

#define SIZE_BITS 7
/* Numbers are moved eight bytes at a time, so there must be that many after any tag. */
#define LONGEST_ENCODING 9

/* Fewer than 16 digits are exact in a double, so one division rounds as strtod() would. */
#define MOST_DIGITS 15

struct json_tape {
    GString *bytes;
    GPtrArray *words;
};

static inline uint64_t load_eight(const void *bytes)
{
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return GUINT64_FROM_LE(word);
}
