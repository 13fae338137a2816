/* Reads little-endian values from untrusted bytes. Past the end: zeros, and `failed` is set. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct byte_cursor {
    const uint8_t *at, *end;
    bool failed;
};

static inline struct byte_cursor byte_cursor_at(const void *bytes, size_t size, uint64_t offset)
{
    const uint8_t *start = bytes;
    return (struct byte_cursor){start + (offset < size ? offset : size), start + size,
                                offset > size};
}

static inline uint64_t take_unsigned(struct byte_cursor *cursor, size_t size)
{
    uint64_t value = 0;
    if ((size_t)(cursor->end - cursor->at) < size) {
        cursor->failed = true;
        return 0;
    }
    memcpy(&value, cursor->at, size);
    cursor->at += size;
    return value;
}

static inline int64_t sign_extend(uint64_t value, unsigned bits)
{
    return (int64_t)(value << (64 - bits)) >> (64 - bits);
}

static inline int64_t take_signed(struct byte_cursor *cursor, size_t size)
{
    return sign_extend(take_unsigned(cursor, size), size * 8);
}

static inline uint64_t take_leb128(struct byte_cursor *cursor)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint64_t byte = take_unsigned(cursor, 1);
        value |= (byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    cursor->failed = true;
    return 0;
}

/* NULL if the string has no end. */
static inline const char *take_string(struct byte_cursor *cursor)
{
    const uint8_t *start = cursor->at, *end = memchr(start, 0, cursor->end - start);
    cursor->failed |= !end;
    if (!end)
        return NULL;
    cursor->at = end + 1;
    return (const char *)start;
}
