#include "read/formats/firefox/reader.h"

#include "common/base/error.h"
#include "common/base/text.h"

void reader_fail(struct firefox_reader *reader, const char *format, ...)
{
    if (reader->error)
        return;
    g_autofree char *message = FORMATTED(format);
    fail(&reader->error, "%s", message);
}

struct json require(struct firefox_reader *reader, struct json object, const char *key,
                    enum json_type type)
{
    struct json value = json_get(object, key);
    if (json_type(value) != type)
        reader_fail(reader, "'%s' is %s", key,
                    json_is_absent(value) ? "missing" : "of the wrong type");
    return value;
}

uint32_t read_index(struct firefox_reader *reader, struct json value, size_t count,
                    const char *what)
{
    double index = json_number(value);
    if (is_index(index, count))
        return index;
    if (isnan(index))
        reader_fail(reader, "%s has an index that is missing or no number", what);
    else
        reader_fail(reader, "%s has the index %.15g, out of range for %zu entries", what, index,
                    count);
    return PROFILE_NONE;
}

uint32_t read_optional_index(struct firefox_reader *reader, struct json value, size_t count,
                             const char *what)
{
    if (json_is_absent(value) || json_number(value) == -1)
        return PROFILE_NONE;
    return read_index(reader, value, count, what);
}

double read_duration(struct firefox_reader *reader, struct json value, const char *what)
{
    double time = json_number(value);
    if (fabs(time) <= LONGEST_TIME)
        return time;
    if (!json_is_absent(value))
        reader_fail(reader, "%s is %s", what, isnan(time) ? "not a number" : "out of range");
    return NAN;
}

double read_time(struct firefox_reader *reader, struct json value, const char *what)
{
    return read_duration(reader, value, what) + reader->shift;
}

uint64_t read_whole(struct json value, double largest)
{
    const char *text = json_string(value);
    double number = text ? g_ascii_strtod(text, NULL) : json_number(value);
    return number >= 0 && number <= largest ? number : 0;
}

double read_amount(struct json object, const char *key)
{
    double number = json_number(json_get(object, key));
    return isfinite(number) ? number : 0;
}

const char *read_text(struct firefox_reader *reader, struct json object, const char *key)
{
    return profile_intern(reader->profile, json_string(json_get(object, key)));
}

void use_string_table(struct firefox_reader *reader, struct json table)
{
    g_ptr_array_set_size(reader->strings, 0);
    struct json entry;
    JSON_FOR_EACH(entry, table) {
        const char *text = json_string(entry);
        if (!text)
            reader_fail(reader, "entry %u of a string table is not a string", reader->strings->len);
        g_ptr_array_add(reader->strings, (char *)(text ? text : ""));
    }
}

const char *read_string_index(struct firefox_reader *reader, struct json value, const char *what)
{
    uint32_t index = read_index(reader, value, reader->strings->len, what);
    return index == PROFILE_NONE ? "" : reader->strings->pdata[index];
}

uint32_t read_category(struct firefox_reader *reader, struct json value, const char *what)
{
    uint32_t index = read_optional_index(reader, value, reader->categories->len, what);
    return index == PROFILE_NONE ? index : g_array_index(reader->categories, uint32_t, index);
}

static const char *unless_empty(struct json value)
{
    const char *text = json_string(value);
    return text && *text ? text : NULL;
}

uint32_t read_library(struct firefox_reader *reader, struct json library, const char *path)
{
    struct profile_library entry = {
        .name = json_string(json_get(library, "name")),
        .path = path ?: unless_empty(json_get(library, "path")),
        .build_id = unless_empty(json_get(library, "codeId")),
        .architecture = unless_empty(json_get(library, "arch")),
    };
    return profile_add_library(reader->profile, &entry);
}

bool check_stack_row(struct firefox_reader *reader, GArray *depths, double parent)
{
    uint16_t depth = 1;
    if (is_index(parent, depths->len))
        depth += g_array_index(depths, uint16_t, (uint32_t)parent);
    else if (parent >= depths->len)
        reader_fail(
            reader,
            "stack %u has the parent %.15g, which does not come before it: a stack may not loop",
            depths->len, parent);
    else if (!isnan(parent))
        reader_fail(reader, "stack %u has the parent %.15g, which is out of range", depths->len,
                    parent);
    if (depth > STACK_DEPTH_LIMIT)
        reader_fail(reader, "a stack is deeper than the limit of %d frames", STACK_DEPTH_LIMIT);
    g_array_append_val(depths, depth);
    return !reader->error;
}

struct json within_limit(struct firefox_reader *reader, struct json array, const char *what)
{
    struct json entry;
    JSON_FOR_EACH(entry, array) {
        if (++reader->entry_count > MOST_ENTRIES)
            reader_fail(reader, "it has more than the limit of %d threads, counters and libraries",
                        MOST_ENTRIES);
        if (!json_next(&(struct json_cursor[]){json_members(entry)}[0]).at)
            reader_fail(reader, "one of its %s is empty or no object", what);
        if (reader->error)
            return (struct json){0};
    }
    return array;
}
