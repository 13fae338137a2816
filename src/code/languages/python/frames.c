#include "code/languages/python/frames.h"

#include <string.h>

#include "common/wire/python/notes.h"
#include "common/wire/records.h"

#define MOST_TEXTS (WIRE_MAX_NOTES / sizeof(struct note_text))

/* Labels have the lower orders: the evaluator has made none, so they matter only at a leaf. */
#define INNERMOST_CALL_ORDER (UINT64_MAX - 16)

struct reading {
    struct script_commons *commons;
    struct added_frames *added;
    const uint8_t *at, *end;
    unsigned unplaced; /* the first frame that has no evaluator yet */
    uint32_t last_host;
    bool has_evaluator;
    size_t text_count;
    const struct note_text *texts[MOST_TEXTS];
};

static const void *take(struct reading *reading, size_t size)
{
    if (size > (size_t)(reading->end - reading->at))
        return NULL;
    reading->at += size;
    return reading->at - size;
}

static void put(struct reading *reading, const char *name, const char *file, uint32_t first_line,
                uint32_t line)
{
    struct script_function *function =
        commons_function(reading->commons, LANGUAGE_PYTHON, name, file, first_line);
    added_frames_put(reading->added, (struct added_frame){frame_of_script(function, line),
                                                          .order = INNERMOST_CALL_ORDER -
                                                                   reading->added->list->len});
}

static void place(struct reading *reading, uint32_t host)
{
    GArray *list = reading->added->list;
    for (; reading->unplaced < list->len; reading->unplaced++)
        g_array_index(list, struct added_frame, reading->unplaced).host = host;
    reading->last_host = host;
    reading->has_evaluator = true;
}

static bool copy_text(const struct reading *reading, size_t number,
                      char text[PYTHON_LONGEST_TEXT + 1])
{
    if (number >= reading->text_count)
        return false;
    const struct note_text *note = reading->texts[number];
    memcpy(text, note + 1, note->size);
    text[note->size] = '\0';
    return true;
}

static bool read_text(struct reading *reading)
{
    const struct note_text *note = take(reading, sizeof *note);
    if (!note || note->size > PYTHON_LONGEST_TEXT || !take(reading, note->size) ||
        reading->text_count == MOST_TEXTS)
        return false;
    reading->texts[reading->text_count++] = note;
    return true;
}

/* Where a file's path turns into the dotted name that imports it; else, at its own name. */
static const char *module_start(const char *file, const char *end)
{
    const char *start = g_strrstr(file, "-packages/") ?: g_strrstr(file, "/lib/python3");
    start = start ? strchr(start + strlen("/lib/"), '/') : NULL;
    if (!start || start >= end)
        start = memrchr(file, '/', end - file);
    return start ? start + 1 : file;
}

/* Python calls the top level of every file "<module>". This adds which: "<module json.decoder>". */
static void name_module(char name[PYTHON_LONGEST_TEXT + 1], const char *file)
{
    if (g_str_has_prefix(file, "<frozen ")) {
        g_snprintf(name, PYTHON_LONGEST_TEXT + 1, "<module %s", file + strlen("<frozen "));
    } else if (*file && *file != '<') {
        const char *end = file + strlen(file);
        if (g_str_has_suffix(file, "/__init__.py"))
            end -= strlen("/__init__.py");
        else if (g_str_has_suffix(file, ".py"))
            end -= strlen(".py");
        const char *start = module_start(file, end);
        g_snprintf(name, PYTHON_LONGEST_TEXT + 1, "<module %.*s>", (int)(end - start), start);
        g_strdelimit(name, "/", '.');
    }
}

static bool read_call(struct reading *reading)
{
    const struct note_call *note = take(reading, sizeof *note);
    char name[PYTHON_LONGEST_TEXT + 1], file[PYTHON_LONGEST_TEXT + 1];
    if (!note || !copy_text(reading, note->name, name) || !copy_text(reading, note->file, file))
        return false;
    if (g_str_equal(name, "<module>"))
        name_module(name, file);
    put(reading, name, file, note->first_line,
        note->line == NOTE_NO_LINE ? 0 : note->first_line + note->line);
    return true;
}

static bool read_evaluator(struct reading *reading)
{
    const struct note_evaluator *note = take(reading, sizeof *note);
    if (note)
        place(reading, added_frames_find_host(reading->added, note->address));
    return note;
}

static bool read_note(struct reading *reading)
{
    switch (*reading->at) {
    case NOTE_TEXT:
        return read_text(reading);
    case NOTE_CALL:
        return read_call(reading);
    case NOTE_EVALUATOR:
        return read_evaluator(reading);
    case NOTE_NO_ROOM:
        put(reading, "[more Python frames]", NULL, 0, 0);
        return take(reading, 1);
    default:
        return false;
    }
}

void python_add_calls(struct script_commons *commons, struct added_frames *added)
{
    const struct snapshot *snapshot = added->snapshot;
    struct reading reading; /* its texts are left as they are */
    reading.commons = commons;
    reading.added = added;
    reading.at = snapshot->script_notes + sizeof(struct python_notes);
    reading.end = snapshot->script_notes + snapshot->script_notes_size;
    reading.unplaced = added->list->len;
    reading.text_count = reading.last_host = 0;
    reading.has_evaluator = false;

    bool is_readable = true;
    while (is_readable && reading.at < reading.end)
        is_readable = read_note(&reading);
    if (!is_readable)
        put(&reading, "[unreadable Python frames]", NULL, 0, 0);
    place(&reading, MIN(reading.last_host + reading.has_evaluator, added->host_count));
}

void python_add_leaf(struct script_commons *commons, struct added_frames *added, const char *remark,
                     uint32_t line, unsigned rank)
{
    struct script_function *function = commons_function(commons, LANGUAGE_PYTHON, remark, NULL, 0);
    added_frames_put(added, (struct added_frame){frame_of_script(function, line),
                                                 .order = INNERMOST_CALL_ORDER + 1 + rank});
}
