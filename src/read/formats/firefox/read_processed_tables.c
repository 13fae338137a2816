#include "read/formats/firefox/read_processed_tables.h"

#include "read/formats/file_url.h"
#include "read/formats/firefox/columns.h"
#include "read/formats/firefox/versions.h"

struct function_row {
    struct profile_function function;
    uint32_t last_made, last_library; /* the model's function, and the frame's library then */
};

struct frame_row {
    uint32_t frame; /* the model's, in the Other category if it has none of its own */
    bool inherits_category, lacks_depth;
};

/* Each array has the model's counterpart for each row of the file's table. */
struct tables_reader {
    struct firefox_reader *common;
    GArray *libraries, *resources; /* uint32_t */
    GPtrArray *files;
    GArray *symbols;   /* struct profile_frame, with only the symbol filled in */
    GArray *functions; /* struct function_row */
    GArray *frames;    /* struct frame_row */
};

/* The entry that a cell refers to, or PROFILE_NONE. */
static uint32_t look_up(struct firefox_reader *reader, struct json cell, const GArray *entries,
                        const char *what)
{
    uint32_t row = read_optional_index(reader, cell, entries->len, what);
    return row == PROFILE_NONE ? row : g_array_index(entries, uint32_t, row);
}

/* NULL unless Setae has written a path there, and the viewer has left it. */
static const char *path_in(struct firefox_reader *reader, const char *url)
{
    g_autofree char *path = reader->is_ours ? file_url_to_path(url) : NULL;
    return profile_intern(reader->profile, path);
}

/* Of the next resource of this name. The viewer may have removed libraries, but keeps the order. */
static const char *next_library_path(struct firefox_reader *reader, struct json_cursor *names,
                                     struct json_cursor *hosts, const char *library)
{
    for (struct json name; (name = json_next(names)).at;) {
        struct json host = json_next(hosts);
        if (g_strcmp0(read_string_index(reader, name, "resourceTable.name"), library) != 0)
            continue;
        return json_is_absent(host)
                   ? NULL
                   : path_in(reader, read_string_index(reader, host, "resourceTable.host"));
    }
    return NULL;
}

/* In Setae's own files, a library's path is the host of its resource. */
void read_libraries(struct firefox_reader *reader, struct json root, GArray *libraries)
{
    struct json entry, resources = json_get(json_get(root, "shared"), "resourceTable");
    struct json_cursor names = json_elements(json_get(resources, "name")),
                       hosts = json_elements(json_get(resources, "host"));
    JSON_FOR_EACH(entry, within_limit(reader, json_get(root, "libs"), "libraries")) {
        const char *name = json_string(json_get(entry, "name"));
        const char *path = reader->is_ours ? next_library_path(reader, &names, &hosts, name) : NULL;
        uint32_t library = read_library(reader, entry, path);
        g_array_append_val(libraries, library);
    }
}

static void read_resources(struct tables_reader *reader, struct json shared)
{
    enum {
        NAME,
        TYPE,
        LIBRARY,
        LIBRARY_TYPE = 1
    };
    struct firefox_reader *common = reader->common;
    struct table table =
        OPEN_TABLE(common, shared, "resourceTable", "name", "type", OLD_LIBRARY_COLUMN);
    while (next_row(common, &table)) {
        const char *name = profile_intern(
            common->profile, read_string_index(common, table.cells[NAME], "resourceTable.name"));
        /* A resource has only a name; Setae gives each the row of its library. */
        size_t row = reader->resources->len;
        uint32_t library = row < reader->libraries->len
                               ? g_array_index(reader->libraries, uint32_t, row)
                               : PROFILE_NONE;
        if (json_number(table.cells[TYPE]) != LIBRARY_TYPE)
            library = PROFILE_NONE;
        else if (!json_is_absent(table.cells[LIBRARY]))
            library = look_up(common, table.cells[LIBRARY], reader->libraries, "resourceTable.lib");
        else if (library == PROFILE_NONE ||
                 profile_library_at(common->profile, library)->name != name)
            library = profile_add_library(common->profile, &(struct profile_library){name});
        g_array_append_val(reader->resources, library);
    }
}

void read_sources(struct firefox_reader *common, struct json shared, GPtrArray *files)
{
    enum {
        FILENAME,
        CONTENT
    };
    if (json_is_absent(json_get(shared, "sources")))
        return;
    struct table table = OPEN_TABLE(common, shared, "sources", "filename", "content");
    while (next_row(common, &table)) {
        const char *file = read_string_index(common, table.cells[FILENAME], "sources.filename");
        file = path_in(common, file) ?: file;
        g_ptr_array_add(files, (char *)file);
        if (json_string(table.cells[CONTENT]) && common->detail == LOAD_EVERYTHING)
            profile_set_source(common->profile, file, json_string(table.cells[CONTENT]));
    }
}

static void read_symbols(struct tables_reader *reader, struct json shared)
{
    enum {
        NAME,
        ADDRESS,
        SIZE
    };
    struct firefox_reader *common = reader->common;
    struct table table =
        OPEN_TABLE(common, shared, "nativeSymbols", "name", "address", "functionSize");
    while (next_row(common, &table)) {
        struct profile_frame symbol = {
            .symbol_name = read_string_index(common, table.cells[NAME], "nativeSymbols.name"),
            .symbol_address = read_whole(table.cells[ADDRESS], LARGEST_ADDRESS),
            .symbol_size = read_whole(table.cells[SIZE], LARGEST_ADDRESS),
        };
        g_array_append_val(reader->symbols, symbol);
    }
}

static void read_functions(struct tables_reader *reader, struct json shared)
{
    enum {
        NAME,
        RESOURCE,
        SOURCE,
        LINE,
        FILE_NAME
    };
    struct firefox_reader *common = reader->common;
    struct table table = OPEN_TABLE(common, shared, "funcTable", "name", "resource", "source",
                                    "lineNumber", OLD_FILE_COLUMN);
    while (next_row(common, &table)) {
        uint32_t file = read_optional_index(common, table.cells[SOURCE], reader->files->len,
                                            "funcTable.source");
        struct profile_function function = {
            .name = read_string_index(common, table.cells[NAME], "funcTable.name"),
            .library =
                look_up(common, table.cells[RESOURCE], reader->resources, "funcTable.resource"),
            .file = file == PROFILE_NONE ? NULL : reader->files->pdata[file],
            .line = read_whole(table.cells[LINE], UINT32_MAX),
        };
        if (!json_is_absent(table.cells[FILE_NAME]))
            function.file = read_string_index(common, table.cells[FILE_NAME], "funcTable.fileName");
        g_array_append_vals(reader->functions, &(struct function_row){function, PROFILE_NONE}, 1);
    }
}

/* A frame's library overrides its function's. */
static uint32_t model_function(struct tables_reader *reader, uint32_t index, uint32_t library)
{
    struct function_row *row = &g_array_index(reader->functions, struct function_row, index);
    if (row->last_made == PROFILE_NONE || row->last_library != library) {
        struct profile_function function = row->function;
        if (library != PROFILE_NONE)
            function.library = library;
        row->last_made = profile_add_function(reader->common->profile, &function);
        row->last_library = library;
    }
    return row->last_made;
}

static void read_frames(struct tables_reader *reader, struct json shared)
{
    enum {
        FUNCTION,
        ADDRESS,
        LIBRARY,
        DEPTH,
        CATEGORY,
        SYMBOL,
        LINE,
        SUBCATEGORY
    };
    struct firefox_reader *common = reader->common;
    struct table table =
        OPEN_TABLE(common, shared, "frameTable", "func", "address", "lib", "inlineDepth",
                   "category", "nativeSymbol", "line", "subcategory");
    while (next_row(common, &table)) {
        const struct json *cells = table.cells;
        uint32_t function_row =
            read_index(common, cells[FUNCTION], reader->functions->len, "frameTable.func");
        uint32_t symbol = read_optional_index(common, cells[SYMBOL], reader->symbols->len,
                                              "frameTable.nativeSymbol");
        uint32_t library = look_up(common, cells[LIBRARY], reader->libraries, "frameTable.lib");
        uint32_t category = read_category(common, cells[CATEGORY], "frameTable.category");
        if (common->error)
            return;

        struct profile_frame frame = {0};
        if (symbol != PROFILE_NONE)
            frame = g_array_index(reader->symbols, struct profile_frame, symbol);
        frame.function = model_function(reader, function_row, library);
        frame.category = category == PROFILE_NONE ? CATEGORY_OTHER : category;
        frame.is_estimated = common->is_ours && json_number(cells[SUBCATEGORY]) == 1;
        frame.line = read_whole(cells[LINE], UINT32_MAX);
        frame.inline_depth = read_whole(cells[DEPTH], UINT32_MAX);
        frame.address = json_number(cells[ADDRESS]) >= 0
                            ? read_whole(cells[ADDRESS], LARGEST_ADDRESS)
                            : PROFILE_NO_ADDRESS;
        struct frame_row row = {profile_add_frame(common->profile, &frame),
                                category == PROFILE_NONE, table.flags & FRAME_IS_INLINED};
        g_array_append_val(reader->frames, row);
    }
}

enum stack_column {
    STACK_PARENT,
    STACK_FRAME,
};

/* This leaves whatever is wrong or unusual in the table. */
static void take_plain_stacks(struct tables_reader *reader, struct table *table, GArray *depths)
{
    struct batch batch = {0};
    struct table after;
    while (table->columns[STACK_FRAME].end && peek_batch(table, &batch, &after)) {
        struct profile_stack rows[BATCH_ROWS];
        size_t first = table->rows_read;
        uint16_t *depth = (void *)g_array_set_size(depths, first + BATCH_ROWS)->data;
        for (size_t i = 0, row = first; i < BATCH_ROWS; i++, row++) {
            double offset = batch.columns[STACK_PARENT][i], frame = batch.columns[STACK_FRAME][i];
            if (!is_index(offset, row + 1) || !is_index(frame, reader->frames->len))
                return;
            struct frame_row found = g_array_index(reader->frames, struct frame_row, (size_t)frame);
            rows[i] =
                (struct profile_stack){offset ? row - (size_t)offset : PROFILE_NONE, found.frame};
            depth[row] = offset ? depth[rows[i].parent] + 1 : 1;
            if (found.inherits_category || found.lacks_depth || depth[row] > STACK_DEPTH_LIMIT)
                return;
        }
        g_array_append_vals(reader->common->profile->stacks, rows, BATCH_ROWS);
        *table = after;
    }
}

/* The model's stacks get the numbers of the file's, counted from `first_stack`. */
static void read_stacks(struct tables_reader *reader, struct json owner)
{
    struct firefox_reader *common = reader->common;
    struct profile *profile = common->profile;
    g_autoptr(GArray) depths = array_of(uint16_t);
    bool has_offsets = has_stack_offsets(json_get(owner, "stackTable"));
    struct table table =
        OPEN_TABLE(common, owner, "stackTable", has_offsets ? "prefixOffset" : "prefix", "frame");
    common->first_stack = profile->stacks->len;
    if (has_offsets && !common->first_stack)
        take_plain_stacks(reader, &table, depths);
    g_array_set_size(depths, table.rows_read);
    while (next_row(common, &table)) {
        double number = json_number(table.cells[STACK_PARENT]);
        if (isnan(number) && (has_offsets || !json_is_absent(table.cells[STACK_PARENT])))
            reader_fail(common, "stackTable.%s has an entry that is no number",
                        table.keys[STACK_PARENT]);
        if (has_offsets)
            number = number == 0 ? NAN : depths->len - number;
        uint32_t frame_index =
            read_index(common, table.cells[STACK_FRAME], reader->frames->len, "stackTable.frame");
        if (!check_stack_row(common, depths, number))
            return;

        uint32_t parent = isnan(number) ? PROFILE_NONE : common->first_stack + (uint32_t)number;
        struct frame_row row = g_array_index(reader->frames, struct frame_row, frame_index);
        if ((row.inherits_category || row.lacks_depth) && parent != PROFILE_NONE) {
            struct profile_frame frame = *profile_frame_at(profile, row.frame);
            const struct profile_frame *caller = profile_leaf_frame(profile, parent);
            frame.category = row.inherits_category ? caller->category : frame.category;
            frame.inline_depth = row.lacks_depth ? caller->inline_depth + 1 : frame.inline_depth;
            row.frame = profile_add_frame(profile, &frame);
        }
        profile_append_stack(profile, parent, row.frame);
    }
}

void read_tables(struct firefox_reader *common, struct json owner, GArray *libraries,
                 GPtrArray *files)
{
    g_autoptr(GArray) resources = array_of(uint32_t);
    g_autoptr(GArray) symbols = array_of(struct profile_frame);
    g_autoptr(GArray) functions = array_of(struct function_row);
    g_autoptr(GArray) frames = array_of(struct frame_row);
    struct tables_reader reader = {common, libraries, resources, files, symbols, functions, frames};
    read_resources(&reader, owner);
    read_symbols(&reader, owner);
    read_functions(&reader, owner);
    read_frames(&reader, owner);
    json_discard(json_get(owner, "frameTable"));
    read_stacks(&reader, owner);
    json_discard(json_get(owner, "stackTable"));
}
