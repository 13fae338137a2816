#include "code/languages/node/source_map.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <yajl/yajl_parse.h>

#include "code/binary/locate.h"
#include "code/languages/node/names.h"

#define MARK "# sourceMappingURL="
/* The mappings stay encoded, at a fifth of the size, and are decoded from the nearest bookmark. */
#define SEGMENTS_PER_BOOKMARK 64

enum {
    COLUMN,
    FILE_NUMBER,
    ORIGINAL_LINE,
    ORIGINAL_COLUMN,
    NAME_NUMBER,
    FIELD_COUNT
};

/* Each field is written as the change since the last segment that had it. */
struct segment {
    const char *end;
    uint32_t line, field_count, fields[FIELD_COUNT];
};

struct source_map {
    GPtrArray *files, *names;
    char *mappings;
    GArray *bookmarks; /* struct segment */
};

/* Only the wanted members are kept, since a map mostly consists of copies of the sources. */
struct parsing {
    struct source_map *map;
    int depth;
    char *key, *root;
};

char *source_file_read(int32_t tid, const char *path)
{
    if (*path != '/')
        return NULL;
    struct file_place place = locate_place(tid, path);
    struct stat status;
    bool is_fit = fstatat(place.directory, place.path, &status, 0) == 0 &&
                  S_ISREG(status.st_mode) && status.st_size <= LARGEST_SOURCE;
    int file = is_fit ? openat(place.directory, place.path, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
    file_place_release(&place);
    if (file < 0)
        return NULL;
    g_autofree char *text = g_malloc0(status.st_size + 1);
    bool is_whole = read(file, text, status.st_size) == status.st_size;
    close(file);
    return is_whole ? g_steal_pointer(&text) : NULL;
}

static int take_text(void *context, const unsigned char *text, size_t size)
{
    struct parsing *parsing = context;
    struct source_map *map = parsing->map;
    const char *key = parsing->key ?: "";
    GPtrArray *list = g_str_equal(key, "sources") ? map->files
                      : g_str_equal(key, "names") ? map->names
                                                  : NULL;
    char **member = g_str_equal(key, "mappings")     ? &map->mappings
                    : g_str_equal(key, "sourceRoot") ? &parsing->root
                                                     : NULL;
    if (list)
        g_ptr_array_add(list, g_strndup((const char *)text, size));
    else if (member && !*member)
        *member = g_strndup((const char *)text, size);
    return true;
}

static int take_null(void *context)
{
    return take_text(context, NULL, 0);
}

static int take_key(void *context, const unsigned char *text, size_t size)
{
    struct parsing *parsing = context;
    g_free(parsing->key);
    parsing->key = parsing->depth == 1 ? g_strndup((const char *)text, size) : NULL;
    return true;
}

static int enter(void *context)
{
    return ++((struct parsing *)context)->depth;
}

static int leave(void *context)
{
    return ((struct parsing *)context)->depth--;
}

/* False at the end, or at anything that is no mapping. */
static bool advance(struct segment *segment)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    const char *at = segment->end, *digit;
    for (; *at == ',' || *at == ';'; at++) {
        segment->line += *at == ';';
        segment->fields[COLUMN] *= *at != ';';
    }
    uint32_t count = 0, value = 0, shift = 0;
    for (; *at && (digit = strchr(digits, *at)) && count < FIELD_COUNT && shift < 32; at++) {
        value |= (uint32_t)((digit - digits) % 32) << shift;
        shift += 5;
        if (digit - digits >= 32)
            continue;
        segment->fields[count++] += value & 1 ? -(value >> 1) : value >> 1;
        value = shift = 0;
    }
    segment->end = at;
    segment->field_count = count;
    return count;
}

/* A path, unless it is a URL of another kind, such as webpack's. */
static char *resolve(const char *beside, const char *root, const char *url)
{
    g_autofree char *whole =
        g_strconcat(root, *root && !g_str_has_suffix(root, "/") ? "/" : "", url, NULL);
    if (g_uri_peek_scheme(whole) || *beside != '/')
        return v8_script_path(whole);
    g_autofree char *folder = g_path_get_dirname(beside);
    g_autofree char *path = g_uri_unescape_string(whole, NULL);
    return g_canonicalize_filename(path ?: whole, folder);
}

static struct source_map *parse(const char *path, const char *text)
{
    static const yajl_callbacks callbacks = {take_null, .yajl_string = take_text, enter, take_key,
                                             leave};
    struct source_map *map = g_new(struct source_map, 1);
    *map = (struct source_map){g_ptr_array_new_with_free_func(g_free),
                               g_ptr_array_new_with_free_func(g_free), NULL,
                               g_array_new(false, false, sizeof(struct segment))};
    struct parsing parsing = {map};
    yajl_handle parser = yajl_alloc(&callbacks, NULL, &parsing);
    bool is_json = yajl_parse(parser, (const uint8_t *)text, strlen(text)) == yajl_status_ok &&
                   yajl_complete_parse(parser) == yajl_status_ok;
    yajl_free(parser);
    for (unsigned i = 0; i < map->files->len; i++) {
        g_autofree char *url = map->files->pdata[i];
        map->files->pdata[i] = url ? resolve(path, parsing.root ?: "", url) : NULL;
    }
    g_free(parsing.key);
    g_free(parsing.root);
    struct segment segment = {map->mappings ?: ""};
    for (size_t count = 0; is_json && advance(&segment); count++) {
        if (count % SEGMENTS_PER_BOOKMARK == 0)
            g_array_append_val(map->bookmarks, segment);
    }
    if (!map->bookmarks->len)
        g_clear_pointer(&map, source_map_destroy);
    return map;
}

struct source_map *source_map_find(int32_t tid, const char *path, const char *source)
{
    const char *mark = g_strrstr(source, "//" MARK);
    const char *start = mark ? mark + strlen("//" MARK) : "";
    const char *end = start + strcspn(start, " \t\r\n"), *rest = end + strspn(end, " \t\r\n");
    /* With code after it, it may be part of a string. */
    if (start == end || (*rest && !g_str_has_prefix(rest, "//")))
        return NULL;
    g_autofree char *url = g_strndup(start, end - start);
    char *encoded = g_str_has_prefix(url, "data:") ? strstr(url, ";base64,") : NULL;
    if (encoded) {
        size_t size;
        g_autofree guchar *bytes = g_base64_decode(encoded + strlen(";base64,"), &size);
        g_autofree char *text = g_strndup((char *)bytes, size);
        return parse(path, text ?: "");
    }
    g_autofree char *map_path = resolve(path, "", url);
    g_autofree char *text = source_file_read(tid, map_path);
    return text ? parse(map_path, text) : NULL;
}

void source_map_destroy(struct source_map *map)
{
    g_ptr_array_unref(map->files);
    g_ptr_array_unref(map->names);
    g_array_unref(map->bookmarks);
    g_free(map->mappings);
    g_free(map);
}

static bool is_past(const struct segment *segment, struct source_place place)
{
    return segment->line > place.line ||
           (segment->line == place.line && segment->fields[COLUMN] > place.column);
}

static const char *text_of(const struct segment *segment, unsigned field, const GPtrArray *list)
{
    return field < segment->field_count && segment->fields[field] < list->len
               ? list->pdata[segment->fields[field]]
               : NULL;
}

bool source_map_origin(const struct source_map *map, struct source_place place,
                       struct source_origin *origin)
{
    const struct segment *bookmarks = (const void *)map->bookmarks->data;
    unsigned first = 0;
    for (unsigned end = map->bookmarks->len; end - first > 1;) {
        unsigned middle = first + (end - first) / 2;
        *(is_past(&bookmarks[middle], place) ? &end : &first) = middle;
    }
    struct segment found = bookmarks[first];
    for (struct segment next = found; advance(&next) && !is_past(&next, place);)
        found = next;
    *origin = (struct source_origin){
        text_of(&found, FILE_NUMBER, map->files), found.fields[ORIGINAL_LINE],
        found.fields[COLUMN] == place.column ? text_of(&found, NAME_NUMBER, map->names) : NULL};
    return origin->file && found.line == place.line && !is_past(&found, place);
}

const char *source_map_only_file(const struct source_map *map)
{
    return map && map->files->len == 1 ? map->files->pdata[0] : NULL;
}
