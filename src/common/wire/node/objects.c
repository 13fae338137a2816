#include "common/wire/node/objects.h"

#define MAP_TYPE 12
/* It bounds the time for a string that is joined from many others, or from itself. */
#define MOST_STRINGS 64

enum string_type {
    STRING_PLAIN,
    STRING_JOINED,
    STRING_EXTERNAL,
    STRING_SLICED,
    STRING_FORM_MASK = 7,
    STRING_HAS_BYTES = 8,
    STRING_HAS_NO_POINTER = 16, /* of an external one */
};

struct string {
    uint64_t map;
    uint32_t hash, length;
    uint64_t first; /* the characters start here; or the string that it is made of */
    uint64_t extra; /* a second such string, a slice's offset, or external characters */
};

void v8_gather(struct v8_reader *reader, void *to, const uint64_t *addresses, size_t count,
               size_t size)
{
    /* Volatile, or the compiler would call memset(). */
    volatile uint8_t *bytes = to;
    for (size_t done = 0; done < count * size;) {
        size_t next = done / size;
        if (addresses[next] > UINT16_MAX)
            done += reader->read(reader->tid, (uint8_t *)to + done, addresses + next, count - next,
                                 size);
        for (size_t end = (done / size + 1) * size; done < end && done < count * size;)
            bytes[done++] = 0;
    }
}

void v8_read(struct v8_reader *reader, void *to, uint64_t object, uint64_t offset, size_t size)
{
    v8_gather(reader, to, &(uint64_t){v8_is_pointer(object) ? object - 1 + offset : 0}, 1, size);
}

uint64_t v8_follow(struct v8_reader *reader, uint64_t object, uint64_t offset)
{
    uint64_t word = 0;
    v8_read(reader, &word, object, offset, sizeof word);
    return word;
}

uint32_t v8_type(struct v8_reader *reader, uint64_t map)
{
    /* The collector is moving the object: it is whole, but starts with the address of its copy. */
    if (map % 8 == 0)
        map = v8_follow(reader, map + 1, 0);
    if (!v8_is_pointer(map))
        return V8_NO_TYPE;
    size_t slot = map / 8 % V8_KNOWN_MAPS;
    if (reader->maps[slot] != map &&
        reader->read(reader->tid, &reader->types[slot], &(uint64_t){map - 1 + MAP_TYPE}, 1, 2) != 2)
        return V8_NO_TYPE;
    reader->maps[slot] = map;
    return reader->types[slot];
}

static uint32_t open_string(struct v8_reader *reader, uint64_t object, struct string *string)
{
    v8_read(reader, string, object, 0, sizeof *string);
    return v8_type(reader, string->map);
}

uint32_t v8_string_length(struct v8_reader *reader, uint64_t object)
{
    struct string string = {0};
    return open_string(reader, object, &string) < V8_FIRST_NONSTRING_TYPE ? string.length : 0;
}

static bool copy_units(struct v8_reader *reader, uint64_t address, size_t width, uint16_t *units,
                       size_t count)
{
    uint8_t *bytes = (uint8_t *)(units + count) - count * width;
    if (count && reader->read(reader->tid, bytes, &address, 1, count * width) != count * width)
        return false;
    for (size_t i = 0; width == 1 && i < count; i++)
        units[i] = bytes[i];
    return true;
}

/* Copies from `start` to the end of one piece. Returns how many units, or -1. */
static int32_t read_piece(struct v8_reader *reader, uint64_t object, uint32_t start,
                          uint16_t *units, uint32_t most, int *strings_left)
{
    for (struct string string = {0}; (*strings_left)-- > 0; object = string.first) {
        uint32_t type = open_string(reader, object, &string), form = type & STRING_FORM_MASK;
        if (type >= V8_FIRST_NONSTRING_TYPE || start > string.length ||
            (form == STRING_EXTERNAL && type & STRING_HAS_NO_POINTER))
            break;
        most = string.length - start < most ? string.length - start : most;
        size_t width = type & STRING_HAS_BYTES ? 1 : 2;
        if (!most || form == STRING_PLAIN || form == STRING_EXTERNAL) {
            uint64_t text = form ? string.extra : object - 1 + offsetof(struct string, first);
            return copy_units(reader, text + start * width, width, units, most) ? (int32_t)most
                                                                                : -1;
        }
        uint32_t split =
            form == STRING_JOINED ? v8_string_length(reader, string.first) : UINT32_MAX;
        if (start >= split) {
            start -= split;
            string.first = string.extra;
        } else if (form == STRING_SLICED) {
            start += v8_small_number(string.extra);
        }
    }
    return -1;
}

int32_t v8_read_string(struct v8_reader *reader, uint64_t string, uint16_t *units, int32_t most)
{
    int strings_left = MOST_STRINGS;
    int32_t done = 0, count;
    do {
        count = read_piece(reader, string, done, units + done, most - done, &strings_left);
        done += count;
    } while (count > 0 && strings_left < MOST_STRINGS - 1);
    return count < 0 ? -1 : done;
}
