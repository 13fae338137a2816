/* The processed format's libraries and shared tables, whose rows are the model's own. */
#include <string.h>

#include "common/base/row_index.h"
#include "read/formats/file_url.h"
#include "read/formats/firefox/writer.h"
#include "read/formats/source_text.h"
#include "read/profile/scripts.h"

static double or_minus_one(uint32_t index)
{
    return index == PROFILE_NONE ? -1.0 : index;
}

static double line_or_null(uint32_t line)
{
    return line ? (double)line : NAN;
}

/* The build id's first 16 bytes as a little-endian GUID, and an age of 0. */
static char *breakpad_id(const char *build_id)
{
    static const int order[16] = {3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15};
    char *id = g_strnfill(33, '0');
    size_t length = build_id && g_str_is_ascii(build_id) ? strlen(build_id) : 0;
    for (size_t digit = 0; digit < 32; digit++) {
        size_t from = order[digit / 2] * 2 + digit % 2;
        if (from < length)
            id[digit] = g_ascii_toupper(build_id[from]);
    }
    return id;
}

static double path_index(struct firefox_writer *writer, const char *path)
{
    g_autofree char *url = file_url_from_path(path);
    return number_of(&writer->strings, g_string_chunk_insert_const(writer->texts, url));
}

/* An upload copies `libs` whole, so such a path goes into the resource table instead. */
static bool has_absolute_path(const struct profile_library *library)
{
    return library->path && *library->path == '/';
}

static void write_libraries(yajl_gen json, const struct profile *profile)
{
    TABLE("libs", struct profile_library, library, profile->libraries) {
        g_autofree char *id = breakpad_id(library->build_id);
        const char *path = library->path && !has_absolute_path(library) ? library->path : "";
        json_put_string(json, "arch", library->architecture ? library->architecture : "");
        json_put_string(json, "name", library->name);
        json_put_string(json, "path", path);
        json_put_string(json, "debugName", library->name);
        json_put_string(json, "debugPath", path);
        json_put_string(json, "breakpadId", id);
        json_put_string(json, "codeId", library->build_id);
    }
}

static void write_stacks(yajl_gen json, const GArray *stacks)
{
    const struct profile_stack *first = (void *)stacks->data;
    json_begin_object(json, "stackTable");
    WRITE_COLUMN("frame", struct profile_stack, stacks, row->frame);
    WRITE_COLUMN("prefixOffset", struct profile_stack, stacks,
                 row->parent == PROFILE_NONE ? 0 : row - first - row->parent);
    json_put_number(json, "length", stacks->len);
    json_end_object(json);
}

/* A frame has both an address and a library, or neither. */
static uint32_t frame_library(const struct profile *profile, const struct profile_frame *frame)
{
    if (frame->address == PROFILE_NO_ADDRESS)
        return PROFILE_NONE;
    return profile_function_at(profile, frame->function)->library;
}

struct native_symbol {
    const char *name;
    uint64_t address;
    uint32_t library;
    uint64_t size;
};

static double symbol_row(struct row_index *symbols, const struct profile *profile,
                         const struct profile_frame *frame)
{
    struct native_symbol symbol = {frame->symbol_name, frame->symbol_address,
                                   frame_library(profile, frame), frame->symbol_size};
    return symbol.name && symbol.library != PROFILE_NONE ? (double)row_index_add(symbols, &symbol)
                                                         : NAN;
}

static void write_frames_and_symbols(struct firefox_writer *writer)
{
    yajl_gen json = writer->json;
    const struct profile *profile = writer->profile;
    const GArray *frames = profile->frames;
    g_autoptr(GArray) symbols = array_of(struct native_symbol);
    struct row_index symbol_index = {symbols, KEY_UP_TO(struct native_symbol, library)};

    json_begin_object(json, "frameTable");
    WRITE_COLUMN("address", struct profile_frame, frames,
                 frame_library(profile, row) == PROFILE_NONE ? -1.0 : row->address);
    WRITE_COLUMN("lib", struct profile_frame, frames, or_minus_one(frame_library(profile, row)));
    WRITE_COLUMN("inlineDepth", struct profile_frame, frames, row->inline_depth);
    WRITE_COLUMN("category", struct profile_frame, frames, row->category);
    WRITE_COLUMN("func", struct profile_frame, frames, row->function);
    WRITE_COLUMN("nativeSymbol", struct profile_frame, frames,
                 symbol_row(&symbol_index, profile, row));
    WRITE_COLUMN("line", struct profile_frame, frames, line_or_null(row->line));
    WRITE_COLUMN("subcategory", struct profile_frame, frames, row->is_estimated);
    json_put_repeated(json, "innerWindowID", "0", frames->len);
    json_put_repeated(json, "column", "null", frames->len);
    json_put_repeated(json, "originalLocation", "null", frames->len);
    json_put_number(json, "length", frames->len);
    json_end_object(json);
    row_index_clear(&symbol_index);

    json_begin_object(json, "nativeSymbols");
    WRITE_COLUMN("libIndex", struct native_symbol, symbols, row->library);
    WRITE_COLUMN("address", struct native_symbol, symbols, row->address);
    WRITE_COLUMN("name", struct native_symbol, symbols, number_of(&writer->strings, row->name));
    WRITE_COLUMN("functionSize", struct native_symbol, symbols,
                 row->size ? (double)row->size : NAN);
    json_put_number(json, "length", symbols->len);
    json_end_object(json);
}

static void write_functions(struct firefox_writer *writer, struct numbering *files)
{
    yajl_gen json = writer->json;
    const GArray *functions = writer->profile->functions, *libraries = writer->profile->libraries;
    json_begin_object(json, "funcTable");
    WRITE_COLUMN("name", struct profile_function, functions,
                 number_of(&writer->strings, row->name));
    WRITE_COLUMN("resource", struct profile_function, functions, or_minus_one(row->library));
    WRITE_COLUMN("source", struct profile_function, functions,
                 row->file ? (double)number_of(files, row->file) : NAN);
    WRITE_COLUMN("lineNumber", struct profile_function, functions, line_or_null(row->line));
    g_autofree bool *is_script = profile_find_script_functions(writer->profile);
    ARRAY("isJS")
        for (size_t i = 0; i < functions->len; i++)
            json_put_bool(json, NULL, is_script[i]);
    json_put_repeated(json, "relevantForJS", "false", functions->len);
    json_put_repeated(json, "columnNumber", "null", functions->len);
    json_put_repeated(json, "originalLocation", "null", functions->len);
    json_put_number(json, "length", functions->len);
    json_end_object(json);

    json_begin_object(json, "resourceTable");
    WRITE_COLUMN("name", struct profile_library, libraries, number_of(&writer->strings, row->name));
    WRITE_COLUMN("host", struct profile_library, libraries,
                 has_absolute_path(row) ? path_index(writer, row->path) : NAN);
    json_put_repeated(json, "type", "1", libraries->len); /* a library */
    json_put_number(json, "length", libraries->len);
    json_end_object(json);
}

static void write_sources(struct firefox_writer *writer, const GPtrArray *files)
{
    yajl_gen json = writer->json;
    json_begin_object(json, "sources");
    WRITE_COLUMN_OVER("filename", FOR_EACH_POINTER(const char, file, files),
                      path_index(writer, file));
    g_autoptr(GHashTable) scripts = g_hash_table_new(NULL, NULL);
    FOR_EACH(const struct profile_frame, frame, writer->profile->frames) {
        if (writer->options->embed_scripts && frame_is_script(writer->profile, frame))
            g_hash_table_add(scripts,
                             (char *)profile_function_at(writer->profile, frame->function)->file);
    }
    ARRAY("content")
        FOR_EACH_POINTER(const char, file, files) {
            const char *kept = profile_source(writer->profile, file);
            bool embeds = writer->options->embed_source || g_hash_table_contains(scripts, file);
            g_autofree char *read = !kept && embeds ? source_text_read(file) : NULL;
            json_put_string(json, NULL, kept ? kept : read);
        }
    json_put_repeated(json, "id", "null", files->len);
    json_put_repeated(json, "startLine", "1", files->len);
    json_put_repeated(json, "startColumn", "1", files->len);
    json_put_repeated(json, "sourceMapURL", "null", files->len);
    json_put_number(json, "length", files->len);
    json_end_object(json);
}

void write_shared_tables(struct firefox_writer *writer)
{
    yajl_gen json = writer->json;
    g_auto(Numbering) files = numbering_create();
    write_libraries(json, writer->profile);
    json_begin_object(json, "shared");
    write_stacks(json, writer->profile->stacks);
    write_frames_and_symbols(writer);
    write_functions(writer, &files);
    write_sources(writer, files.keys);
    json_put_literal(json, "sourceLocationTable",
                     "{\"source\":[],\"line\":[],\"column\":[],\"length\":0}");
    WRITE_STRINGS("stringArray", writer->strings.keys);
    json_end_object(json);
}
