#include "read/formats/json_value.h"

#include <math.h>
#include <sys/mman.h>
#include <unistd.h>

#include "read/formats/json_tape.h"

static inline uint64_t decode(const uint8_t *at)
{
    return load_eight(at + 1) & ((UINT64_C(1) << 8 * (*at & SIZE_BITS)) - 1);
}

static inline const uint8_t *end_of(const uint8_t *at)
{
    uint8_t tag = *at++;
    if (tag >= TAG_WORD)
        return at + (tag & SIZE_BITS);
    if (tag <= TAG_TRUE)
        return at;
    if (tag == TAG_DOUBLE)
        return at + sizeof(double);
    uint32_t size;
    memcpy(&size, at, sizeof size);
    return at + sizeof size + size;
}

enum json_type json_type(struct json value)
{
    static const enum json_type types[] = {
        [TAG_NULL] = JSON_NULL,     [TAG_FALSE] = JSON_BOOLEAN, [TAG_TRUE] = JSON_BOOLEAN,
        [TAG_ARRAY] = JSON_ARRAY,   [TAG_OBJECT] = JSON_OBJECT, [TAG_STRING] = JSON_STRING,
        [TAG_DOUBLE] = JSON_NUMBER,
    };
    if (!value.at)
        return JSON_MISSING;
    if (*value.at >= TAG_WORD)
        return *value.at >= TAG_DECIMAL ? JSON_NUMBER : JSON_STRING;
    return types[*value.at];
}

static inline double decimal_at(const uint8_t *at)
{
    static const double powers[MOST_DIGITS] = {1,   1e1, 1e2,  1e3,  1e4,  1e5,  1e6, 1e7,
                                               1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14};
    return (int64_t)decode(at) / powers[(*at - TAG_DECIMAL) / 8];
}

double json_number(struct json value)
{
    if (value.at && *value.at >= TAG_DECIMAL)
        return decimal_at(value.at);
    if (!value.at || *value.at != TAG_DOUBLE)
        return NAN;
    double number;
    memcpy(&number, value.at + 1, sizeof number);
    return number;
}

const char *json_string(struct json value)
{
    if (!value.at || json_type(value) != JSON_STRING)
        return NULL;
    if (*value.at >= TAG_WORD)
        return value.tape->words->pdata[decode(value.at)];
    return (const char *)value.at + 1 + sizeof(uint32_t);
}

bool json_is_true(struct json value)
{
    return value.at && *value.at == TAG_TRUE;
}

static struct json_cursor content_of(struct json value, enum tag tag)
{
    if (!value.at || *value.at != tag)
        return (struct json_cursor){0};
    return (struct json_cursor){{value.tape, value.at + 1 + sizeof(uint32_t)}, end_of(value.at)};
}

struct json_cursor json_elements(struct json array)
{
    return content_of(array, TAG_ARRAY);
}

struct json_cursor json_members(struct json object)
{
    return content_of(object, TAG_OBJECT);
}

struct json json_next(struct json_cursor *cursor)
{
    struct json value = cursor->next;
    if (!value.at || value.at == cursor->end)
        return (struct json){0};
    cursor->next.at = end_of(value.at);
    return value;
}

size_t json_next_numbers(struct json_cursor *cursor, double *numbers, size_t most)
{
    size_t count = 0;
    struct json value = cursor->next;
    for (; count < most && value.at != cursor->end && *value.at >= TAG_DECIMAL;
         value.at = end_of(value.at))
        numbers[count++] = decimal_at(value.at);
    cursor->next = value;
    return count;
}

struct json json_get(struct json object, const char *key)
{
    struct json_cursor members = json_members(object);
    for (;;) {
        const char *name = json_string(json_next(&members));
        struct json value = json_next(&members);
        if (!name || !strcmp(name, key))
            return value;
    }
}

void json_discard(struct json object)
{
    struct json_cursor members = json_members(object);
    uintptr_t page = sysconf(_SC_PAGESIZE);
    uintptr_t start = ((uintptr_t)members.next.at + page - 1) & -page;
    uintptr_t end = (uintptr_t)members.end & -page;
    if (start < end)
        madvise((void *)start, end - start, MADV_DONTNEED);
}
