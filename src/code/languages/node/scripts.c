#include "code/languages/node/scripts.h"

#include "code/languages/node/names.h"
#include "code/languages/node/source_map.h"

#define MOST_SCRIPTS 4096
#define MOST_TRIES 3

struct script {
    char *name;
    int tries;
    GArray *line_starts; /* NULL until its source has been read */
    /* With a source map, the source too: a byte for each UTF-16 unit, so that positions hold. */
    struct source_map *map;
    char *source;
};

struct v8_scripts {
    struct script_commons *commons;
    GHashTable *by_note;
};

static void script_destroy(void *data)
{
    struct script *script = data;
    g_clear_pointer(&script->line_starts, g_array_unref);
    g_clear_pointer(&script->map, source_map_destroy);
    g_free(script->source);
    g_free(script->name);
    g_free(script);
}

struct v8_scripts *v8_scripts_create(struct script_commons *commons)
{
    struct v8_scripts scripts = {commons, g_hash_table_new_full(g_bytes_hash, g_bytes_equal,
                                                                (GDestroyNotify)g_bytes_unref,
                                                                script_destroy)};
    return g_memdup2(&scripts, sizeof scripts);
}

void v8_scripts_destroy(struct v8_scripts *scripts)
{
    g_hash_table_unref(scripts->by_note);
    g_free(scripts);
}

/* The thread has run on, so it counts only if the collector has moved nothing meanwhile. */
static uint16_t *source_from_heap(struct v8_reader *reader, const struct v8_note *note)
{
    uint32_t place = reader->layout->facts[V8_SCRIPT_SOURCE];
    int32_t length = (int32_t)note->script.length;
    uint64_t string = v8_follow(reader, note->object, place);
    g_autofree uint16_t *units = g_new(uint16_t, length + 1);
    return v8_read_string(reader, string, units, length + 1) == length &&
                   v8_follow(reader, note->object, place) == string &&
                   v8_script_id(reader, note->object) == note->script.id
               ? g_steal_pointer(&units)
               : NULL;
}

/* For a process that has just ended. A file of another length is not what it has run. */
static uint16_t *source_from_file(int32_t tid, const char *path, uint32_t length)
{
    g_autofree char *text = source_file_read(tid, path);
    long count = 0;
    g_autofree uint16_t *units = text ? g_utf8_to_utf16(text, -1, NULL, &count, NULL) : NULL;
    return count == length ? g_steal_pointer(&units) : NULL;
}

static void read_source(struct script *script, struct v8_reader *reader, const struct v8_note *note)
{
    uint32_t length = note->script.length;
    g_autofree char *path = v8_script_path(script->name);
    g_autofree uint16_t *units =
        source_from_heap(reader, note) ?: source_from_file(reader->tid, path, length);
    if (!units)
        return;
    g_autofree char *source = g_malloc0(length + 1);
    script->line_starts = g_array_new(false, true, sizeof(uint32_t));
    g_array_set_size(script->line_starts, 1);
    for (uint32_t next = 1; next <= length; next++) {
        uint16_t unit = units[next - 1];
        source[next - 1] = (char)(unit && unit < 0x80 ? unit : '?');
        if (unit == '\n' || unit == 0x2028 || unit == 0x2029 ||
            (unit == '\r' && (next == length || units[next] != '\n')))
            g_array_append_val(script->line_starts, next);
    }
    script->map = source_map_find(reader->tid, path, source);
    script->source = script->map ? g_steal_pointer(&source) : NULL;
}

static struct script *script_of(struct v8_scripts *scripts, struct v8_reader *reader,
                                const struct v8_note *note)
{
    size_t unkeyed = offsetof(struct v8_note, script);
    g_autoptr(GBytes) key = g_bytes_new((const uint8_t *)note + unkeyed, note->size - unkeyed);
    struct script *script = g_hash_table_lookup(scripts->by_note, key);
    if (!script) {
        if (g_hash_table_size(scripts->by_note) >= MOST_SCRIPTS)
            g_hash_table_remove_all(scripts->by_note);
        script = g_memdup2(&(struct script){v8_note_name(note)}, sizeof *script);
        g_hash_table_insert(scripts->by_note, g_steal_pointer(&key), script);
    }
    if (!script->line_starts && script->tries < MOST_TRIES &&
        note->script.length <= LARGEST_SOURCE) {
        script->tries++;
        read_source(script, reader, note);
    }
    return script;
}

static struct source_place place_of(const struct script *script, uint32_t position)
{
    const uint32_t *starts = (const uint32_t *)script->line_starts->data;
    uint32_t line = 0;
    for (uint32_t end = script->line_starts->len; end - line > 1;) {
        uint32_t middle = line + (end - line) / 2;
        *(starts[middle] <= position ? &line : &end) = middle;
    }
    return (struct source_place){line, position - starts[line]};
}

static bool is_in_word(char letter)
{
    return g_ascii_isalnum(letter) || letter == '_' || letter == '$' || letter == '#' ||
           letter == '?';
}

/* Where `name` stands ahead of its parameters, as in "name(" or "name = async function (". Or -1.
 */
static int64_t find_name(const char *source, uint32_t end, const char *name)
{
    for (;;) {
        while (end && strchr(" \t\r\n=:*", source[end - 1]))
            end--;
        uint32_t start = end;
        while (start && is_in_word(source[start - 1]))
            start--;
        g_autofree char *word = g_strndup(source + start, end - start);
        if (*word && g_str_equal(word, name))
            return start;
        if (!g_str_equal(word, "function") && !g_str_equal(word, "async"))
            return -1;
        end = start;
    }
}

struct script_function *v8_scripts_function(struct v8_scripts *scripts, struct v8_reader *reader,
                                            const struct v8_note *note,
                                            const struct v8_note *function)
{
    const struct script *script = script_of(scripts, reader, note);
    if (function->kind == V8_NOTE_TOP_LEVEL)
        return v8_named_function(scripts->commons, NULL,
                                 source_map_only_file(script->map) ?: script->name, 1);
    g_autofree char *name = v8_note_name(function);
    uint32_t start = function->function.start;
    if (!script->line_starts || start > note->script.length)
        return v8_named_function(scripts->commons, name, script->name, 0);

    int64_t named_at = script->map ? find_name(script->source, start, name) : -1;
    struct source_place place = place_of(script, named_at < 0 ? start : named_at);
    struct source_origin origin;
    if (script->map && source_map_origin(script->map, place, &origin))
        return v8_named_function(scripts->commons,
                                 named_at >= 0 && origin.name ? origin.name : name, origin.file,
                                 origin.line + 1);
    return v8_named_function(scripts->commons, name, script->name,
                             MAX((int64_t)place.line + 1 + note->script.lines_before, 0));
}
