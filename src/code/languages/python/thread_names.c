#include "code/languages/python/thread_names.h"

#include <glib.h>
#include <string.h>

#define LONGEST_NAME 254
#define MOST_ENTRIES 65536
#define MOST_INTERPRETERS 256

#define NUMBER_DIGITS 24
#define MODULE_DICTIONARY 16
#define TYPE_SIZE 32
#define TYPE_FLAGS 168
#define TYPE_DICTIONARY_OFFSET 288
#define HAS_INLINE_VALUES 0x4
#define HAS_MANAGED_DICTIONARY 0x10
#define DICTIONARY_KEYS 32
#define DICTIONARY_VALUES 40
/* Below an object whose type manages its dictionary. The second is only in 3.11. */
#define MANAGED_DICTIONARY 24
#define MANAGED_VALUES 32

/* An entry ends in a key and a value, and may start with the key's hash. */
struct table {
    uint64_t entries, count, entry_size;
    uint64_t values; /* 0 unless the keys are shared, and the values lie apart */
};

static uint64_t word_at(struct python_reader *reader, uint64_t address)
{
    return python_read(reader, address, 8, true);
}

static unsigned minor_of(const struct python_reader *reader)
{
    return reader->python->version >> 16 & 0xff;
}

/* The entries follow a head and an index. */
static struct table open_table(struct python_reader *reader, uint64_t keys, uint64_t values)
{
    uint64_t shape = word_at(reader, keys + 8);
    if (minor_of(reader) == 10)
        return (struct table){keys + 40 +
                                  shape * (shape <= 0xff     ? 1
                                           : shape <= 0xffff ? 2
                                                             : 4),
                              MIN(word_at(reader, keys + 32), MOST_ENTRIES), 24, values};
    return (struct table){keys + 32 + (UINT64_C(1) << (shape >> 8 & 63)),
                          MIN(word_at(reader, keys + 24), MOST_ENTRIES),
                          shape >> 16 & 0xff ? 16 : 24,
                          values && minor_of(reader) >= 13 ? values + 8 : values};
}

static struct table open_dictionary(struct python_reader *reader, uint64_t dictionary)
{
    return open_table(reader, word_at(reader, dictionary + DICTIONARY_KEYS),
                      word_at(reader, dictionary + DICTIONARY_VALUES));
}

static struct table open_attributes(struct python_reader *reader, uint64_t object)
{
    uint64_t type = word_at(reader, object + OBJECT_TYPE),
             flags = word_at(reader, type + TYPE_FLAGS);
    if (minor_of(reader) == 10 || !(flags & HAS_MANAGED_DICTIONARY))
        return open_dictionary(
            reader, word_at(reader, object + word_at(reader, type + TYPE_DICTIONARY_OFFSET)));
    uint64_t dictionary = word_at(reader, object - MANAGED_DICTIONARY);
    if (dictionary && dictionary % 2 == 0)
        return open_dictionary(reader, dictionary);
    uint64_t values = minor_of(reader) == 11      ? word_at(reader, object - MANAGED_VALUES)
                      : minor_of(reader) == 12    ? dictionary + 1
                      : flags & HAS_INLINE_VALUES ? object + word_at(reader, type + TYPE_SIZE)
                                                  : 0;
    return open_table(reader, word_at(reader, type + reader->python->offsets[TYPE_SHARED_KEYS]),
                      values);
}

static uint64_t value_at(struct python_reader *reader, struct table table, uint64_t index)
{
    return word_at(reader, table.values ? table.values + 8 * index
                                        : table.entries + (index + 1) * table.entry_size - 8);
}

/* 0 if it is missing. */
static uint64_t look_up(struct python_reader *reader, struct table table, const char *name)
{
    size_t size = strlen(name);
    for (uint64_t i = 0; i < table.count && !reader->has_failed; i++) {
        uint64_t key = word_at(reader, table.entries + (i + 1) * table.entry_size - 16);
        uint8_t text[16];
        if (key && word_at(reader, key + OBJECT_LENGTH) == size &&
            python_read_string(reader, key, text, sizeof text) == size && !memcmp(text, name, size))
            return value_at(reader, table, i);
    }
    return 0;
}

/* threading._active of the first interpreter, which is the last in the list. */
static uint64_t find_threads(struct python_reader *reader)
{
    const uint16_t *offsets = reader->python->offsets;
    uint64_t first = 0,
             next = word_at(reader, reader->python->runtime + offsets[RUNTIME_INTERPRETERS]);
    for (int i = 0; next && i < MOST_INTERPRETERS; i++) {
        first = next;
        next = word_at(reader, first + offsets[INTERPRETER_NEXT]);
    }
    uint64_t modules = word_at(reader, first + offsets[INTERPRETER_MODULES]);
    uint64_t module = look_up(reader, open_dictionary(reader, modules), "threading");
    return look_up(reader, open_dictionary(reader, word_at(reader, module + MODULE_DICTIONARY)),
                   "_active");
}

/* Keys and their hashes are libc's records of the threads, which lie at the tops of their stacks.
 */
static uint64_t find_thread(struct python_reader *reader, struct table threads, uint64_t sp)
{
    uint64_t found = 0, least = UINT64_MAX;
    for (uint64_t i = 0; i < threads.count; i++) {
        uint64_t distance = word_at(reader, threads.entries + i * threads.entry_size) - sp;
        if (distance < least && value_at(reader, threads, i)) {
            found = value_at(reader, threads, i);
            least = distance;
        }
    }
    return found;
}

char *python_thread_name(struct python_reader *reader, uint64_t *threads, int32_t inner_id,
                         uint64_t sp)
{
    if (!*threads)
        *threads = find_threads(reader);
    struct table attributes =
        open_attributes(reader, find_thread(reader, open_dictionary(reader, *threads), sp));
    uint64_t id = look_up(reader, attributes, "_native_id");
    if (python_read(reader, id + NUMBER_DIGITS, 4, true) != (uint64_t)inner_id)
        return NULL;
    uint8_t text[LONGEST_NAME];
    size_t size =
        python_read_string(reader, look_up(reader, attributes, "_name"), text, sizeof text);
    return reader->has_failed || !size ? NULL : g_utf8_make_valid((char *)text, (gssize)size);
}
