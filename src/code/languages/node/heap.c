#include "code/languages/node/heap.h"

#include "code/binary/cursor.h"
#include "common/proc/system_call.h"

static size_t read_remote(int32_t tid, void *to, const uint64_t *addresses, size_t count,
                          size_t size)
{
    size_t done = 0;
    for (size_t i = 0; i < count && done == i * size; i++)
        done += task_read_memory(tid, addresses[i], (uint8_t *)to + done, size);
    return done;
}

struct v8_reader v8_remote_reader(const struct v8_layout *layout, int32_t tid)
{
    return (struct v8_reader){layout, read_remote, tid};
}

/* JavaScript allows half of a surrogate pair. */
static char *to_utf8(const uint16_t *units, long count)
{
    return g_utf16_to_utf8(units, count, &(long){0}, NULL, NULL) ?: g_strdup("\xef\xbf\xbd");
}

char *v8_note_name(const struct v8_note *note)
{
    struct byte_cursor name = byte_cursor_at(note, note->size, sizeof *note);
    uint16_t units[V8_LONGEST_TEXT];
    long count = 0;
    while (name.at < name.end && count < V8_LONGEST_TEXT)
        units[count++] = take_leb128(&name);
    return to_utf8(units, count);
}

char *v8_read_text(struct v8_reader *reader, uint64_t string)
{
    uint16_t units[V8_LONGEST_TEXT];
    int32_t count = v8_read_string(reader, string, units, V8_LONGEST_TEXT);
    return to_utf8(units, MAX(count, 0));
}

uint32_t v8_script_id(struct v8_reader *reader, uint64_t object)
{
    const uint32_t *facts = reader->layout->facts;
    return v8_type(reader, v8_follow(reader, object, 0)) == facts[V8_TYPE_SCRIPT]
               ? v8_small_number(v8_follow(reader, object,
                                           facts[V8_SCRIPT_LINE_ENDS] + V8_SCRIPT_LINE_ENDS_TO_ID))
               : 0;
}
