/* The processed format: tables of parallel columns. */
#include "read/formats/firefox/read_processed.h"

#include "read/formats/file_url.h"
#include "read/formats/firefox/allocation_rows.h"
#include "read/formats/firefox/read_meta.h"
#include "read/formats/firefox/read_rows.h"
#include "read/formats/firefox/read_wakes.h"
#include "read/formats/firefox/versions.h"

#define MOST_COLUMNS 8

/* Walks a table's columns in step. */
struct table {
    const char *name, *keys[MOST_COLUMNS];
    struct json_cursor columns[MOST_COLUMNS];
    struct json cells[MOST_COLUMNS]; /* of the current row, in the order asked for */
    size_t width, rows_read;
    double stated_length;
    struct json_cursor flag_column;
    unsigned flags, needed_flags[MOST_COLUMNS];
};

/* The first column must be there. Any other is whole or else absent, and then reads as missing. */
static struct table open_table(struct firefox_reader *reader, struct json owner, const char *name,
                               const char *const *keys)
{
    struct json source = require(reader, owner, name, JSON_OBJECT);
    struct table table = {name, .stated_length = json_number(json_get(source, "length"))};
    table.flag_column = json_elements(json_get(source, "flags"));
    for (; keys[table.width]; table.width++) {
        const char *key = table.keys[table.width] = keys[table.width];
        table.needed_flags[table.width] = presence_flag(name, key);
        if (!table.width || !json_is_absent(json_get(source, key)))
            table.columns[table.width] = json_elements(require(reader, source, key, JSON_ARRAY));
    }
    return table;
}

#define OPEN_TABLE(reader, owner, name, ...) \
    open_table(reader, owner, name, (const char *const[]){__VA_ARGS__, NULL})

static bool next_row(struct firefox_reader *reader, struct table *table)
{
    if (table->flag_column.end)
        table->flags = read_whole(json_next(&table->flag_column), UINT32_MAX);
    for (size_t i = 0; i < table->width; i++) {
        if (!table->columns[i].end)
            continue;
        table->cells[i] = json_next(&table->columns[i]);
        if (!table->cells[i].at != !table->cells[0].at)
            reader_fail(reader, "%s.%s does not have as many rows as %s.%s", table->name,
                        table->keys[i], table->name, table->keys[0]);
        if (table->flag_column.end && table->needed_flags[i] & ~table->flags)
            table->cells[i] = (struct json){0};
    }
    if (table->cells[0].at)
        table->rows_read++;
    else if (!isnan(table->stated_length) && table->stated_length != table->rows_read)
        reader_fail(reader, "%s has %zu rows, but a length of %.15g", table->name, table->rows_read,
                    table->stated_length);
    return table->cells[0].at && !reader->error;
}

#define BATCH_ROWS 256

struct batch {
    double columns[MOST_COLUMNS][BATCH_ROWS];
};

/* The next rows, if they hold only plain numbers. Copying `after` to the table takes them. */
static bool peek_batch(const struct table *table, struct batch *batch, struct table *after)
{
    *after = *table;
    after->rows_read += BATCH_ROWS;
    for (size_t i = 0; i < table->width; i++) {
        if (table->columns[i].end &&
            json_next_numbers(&after->columns[i], batch->columns[i], BATCH_ROWS) < BATCH_ROWS)
            return false;
    }
    return true;
}

struct function_row {
    struct profile_function function;
    uint32_t last_made, last_library; /* the model's function, and the frame's library then */
};

struct frame_row {
    uint32_t frame; /* the model's, in the Other category if it has none of its own */
    bool inherits_category, lacks_depth;
};

/* Each array has the model's counterpart for each row of the file's table. */
struct processed_reader {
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
static void read_libraries(struct firefox_reader *reader, struct json root, GArray *libraries)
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

static void read_resources(struct processed_reader *reader, struct json shared)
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

static void read_sources(struct firefox_reader *common, struct json shared, GPtrArray *files)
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

static void read_symbols(struct processed_reader *reader, struct json shared)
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

static void read_functions(struct processed_reader *reader, struct json shared)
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
static uint32_t model_function(struct processed_reader *reader, uint32_t index, uint32_t library)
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

static void read_frames(struct processed_reader *reader, struct json shared)
{
    enum {
        FUNCTION,
        ADDRESS,
        LIBRARY,
        DEPTH,
        CATEGORY,
        SYMBOL,
        LINE
    };
    struct firefox_reader *common = reader->common;
    struct table table = OPEN_TABLE(common, shared, "frameTable", "func", "address", "lib",
                                    "inlineDepth", "category", "nativeSymbol", "line");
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
static void take_plain_stacks(struct processed_reader *reader, struct table *table, GArray *depths)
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
static void read_stacks(struct processed_reader *reader, struct json owner)
{
    struct firefox_reader *common = reader->common;
    struct profile *profile = common->profile;
    g_autoptr(GArray) depths = g_array_new(false, false, sizeof(uint16_t));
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

/* `owner` is the file's `shared`, or a thread. */
static void read_tables(struct firefox_reader *common, struct json owner, GArray *libraries,
                        GPtrArray *files)
{
    g_autoptr(GArray) resources = g_array_new(false, false, sizeof(uint32_t));
    g_autoptr(GArray) symbols = g_array_new(false, false, sizeof(struct profile_frame));
    g_autoptr(GArray) functions = g_array_new(false, false, sizeof(struct function_row));
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(struct frame_row));
    struct processed_reader reader = {common,  libraries, resources, files,
                                      symbols, functions, frames};
    read_resources(&reader, owner);
    read_symbols(&reader, owner);
    read_functions(&reader, owner);
    read_frames(&reader, owner);
    json_discard(json_get(owner, "frameTable"));
    read_stacks(&reader, owner);
    json_discard(json_get(owner, "stackTable"));
}

static uint32_t read_stack(struct firefox_reader *reader, struct json cell, const char *what)
{
    uint32_t row =
        read_optional_index(reader, cell, reader->profile->stacks->len - reader->first_stack, what);
    return row == PROFILE_NONE ? row : reader->first_stack + row;
}

/* A table has either column. The sum is kept in nanoseconds, so that it does not drift. */
static double next_time(struct firefox_reader *reader, struct json time, struct json delta,
                        double *nanoseconds)
{
    if (time.at)
        return read_time(reader, time, "a row's time");
    *nanoseconds += rint(read_duration(reader, delta, "a row's time") * 1e6);
    return *nanoseconds / 1e6;
}

enum sample_column {
    SAMPLE_STACK,
    SAMPLE_TIME,
    SAMPLE_DELTA,
    SAMPLE_WEIGHT,
    SAMPLE_CPU,
};

/* Folding needs no CPU times. This leaves whatever is wrong or unusual in the table. */
static void fold_plain_rows(struct firefox_reader *reader, struct table *table, double unit,
                            struct profile_thread *thread, GArray *samples, double *nanoseconds)
{
    struct batch batch = {0};
    struct table after;
    if (!table->columns[SAMPLE_WEIGHT].end ||
        (!table->columns[SAMPLE_TIME].end && !table->columns[SAMPLE_DELTA].end))
        return;
    while (peek_batch(table, &batch, &after)) {
        struct profile_sample rows[BATCH_ROWS];
        double reached = *nanoseconds;
        for (size_t i = 0; i < BATCH_ROWS; i++) {
            double stack = batch.columns[SAMPLE_STACK][i], weight = batch.columns[SAMPLE_WEIGHT][i];
            reached += rint(batch.columns[SAMPLE_DELTA][i] * 1e6);
            double time =
                table->columns[SAMPLE_TIME].end ? batch.columns[SAMPLE_TIME][i] : reached / 1e6;
            if (!is_index(stack, reader->profile->stacks->len) || weight > LONGEST_TIME ||
                time > LONGEST_TIME)
                return;
            rows[i] = (struct profile_sample){time, unit * weight, NAN, stack};
        }
        *nanoseconds = reached;
        fold_samples(reader, thread, samples, rows, BATCH_ROWS);
        *table = after;
    }
}

static void read_samples(struct firefox_reader *reader, struct json entry,
                         struct profile_thread *thread)
{
    const char *type = json_string(json_get(json_get(entry, "samples"), "weightType"));
    bool is_timed = g_strcmp0(type, "tracing-ms") == 0;
    if (type && !is_timed && !g_str_equal(type, "samples"))
        reader_fail(reader, "its samples are weighted in '%.40s', which is not time", type);
    double unit = is_timed ? 1 : reader->profile->meta.interval, nanoseconds = 0;

    GArray *samples = begin_samples(reader, thread);
    struct table table = OPEN_TABLE(reader, entry, "samples", "stack", "time", "timeDeltas",
                                    "weight", "threadCPUDelta");
    if (folds_samples(reader) && !reader->first_stack)
        fold_plain_rows(reader, &table, unit, thread, samples, &nanoseconds);
    while (next_row(reader, &table)) {
        const struct json *cells = table.cells;
        struct sample_row row = {
            .stack = read_stack(reader, cells[SAMPLE_STACK], "samples.stack"),
            .time = next_time(reader, cells[SAMPLE_TIME], cells[SAMPLE_DELTA], &nanoseconds),
            .weight = unit * (cells[SAMPLE_WEIGHT].at
                                  ? read_duration(reader, cells[SAMPLE_WEIGHT], "a sample's weight")
                                  : 1),
            .cpu_delta = cells[SAMPLE_CPU],
        };
        add_sample_row(reader, thread, samples, &row);
    }
    finish_samples(reader, samples);
}

static struct profile_cause read_cause(void *context, struct json cause)
{
    struct firefox_reader *reader = context;
    return (struct profile_cause){
        read_stack(reader, json_get(cause, "stack"), "a marker's stack"),
        read_whole(json_get(cause, "tid"), INT32_MAX),
        read_time(reader, json_get(cause, "time"), "the time of a marker's stack"),
    };
}

static void read_allocations(struct firefox_reader *reader, struct json entry, uint32_t process)
{
    if (!reader->is_ours || json_is_absent(json_get(entry, "nativeAllocations")))
        return;
    struct table table = OPEN_TABLE(reader, entry, "nativeAllocations", "time", "memoryAddress",
                                    "weight", "stack", "threadId", "count");
    while (next_row(reader, &table)) {
        const struct json *cells = table.cells;
        struct allocation_row row = {
            read_time(reader, cells[0], "an allocation's time"),
            json_number(cells[1]),
            json_number(cells[2]),
            read_stack(reader, cells[3], "nativeAllocations.stack"),
            read_whole(cells[4], INT32_MAX),
            json_number(cells[5]),
        };
        add_allocation_row(reader, process, &row);
    }
}

static void read_thread(struct firefox_reader *reader, struct json entry)
{
    uint32_t index = read_thread_identity(reader, entry);
    struct profile_thread *thread = profile_thread_at(reader->profile, index);
    struct profile_process *process = profile_process_at(reader->profile, thread->process);
    thread->is_main = json_is_true(json_get(entry, "isMainThread"));
    if (!reader->is_ours)
        process->start =
            read_time(reader, json_get(entry, "processStartupTime"), "processStartupTime");
    process->end = read_time(reader, json_get(entry, "processShutdownTime"), "processShutdownTime");
    if (index == 0)
        read_pauses(reader, json_get(entry, "pausedRanges"));
    read_samples(reader, entry, thread);
    read_allocations(reader, entry, thread->process);

    struct table table = OPEN_TABLE(reader, entry, "markers", "name", "startTime", "endTime",
                                    "phase", "category", "data");
    while (next_row(reader, &table)) {
        const struct json *cells = table.cells;
        add_marker_row(
            reader, index,
            &(struct marker_row){cells[0], cells[1], cells[2], cells[3], cells[4], cells[5]});
    }
    finish_markers(reader, thread->markers);
    read_wakes(reader, json_get(entry, "setae"), index);
    json_discard(entry);
}

static void read_counter(struct firefox_reader *reader, struct json entry)
{
    enum {
        COUNT,
        TIME,
        DELTA
    };
    const char *name = read_text(reader, entry, "name");
    uint32_t index = profile_add_counter(
        reader->profile, find_process(reader, json_get(entry, "pid")), name ? name : "");
    struct profile_counter *counter = profile_counter_at(reader->profile, index);
    struct json display = json_get(entry, "display");
    counter->description = read_text(reader, entry, "description");
    counter->color = read_text(reader, display, "color");
    if (json_string(json_get(display, "unit")))
        counter->unit = read_text(reader, display, "unit");
    else if (g_strcmp0(json_string(json_get(entry, "category")), "Memory") == 0)
        counter->unit = profile_intern(reader->profile, "bytes");

    double nanoseconds = 0;
    struct table table = OPEN_TABLE(reader, entry, "samples", "count", "time", "timeDeltas");
    while (next_row(reader, &table)) {
        double time = next_time(reader, table.cells[TIME], table.cells[DELTA], &nanoseconds);
        add_counter_row(reader, counter->points, time, table.cells[COUNT]);
    }
}

/* Another tool may follow Setae's conventions, or pass on its file without meta.setae. */
static bool has_state_frames(const struct profile *profile)
{
    for (uint32_t stack = 0; stack < profile->stacks->len; stack++) {
        if (profile_stack_state(profile, stack) != STATE_RUNNING)
            return true;
    }
    return false;
}

void read_processed(struct firefox_reader *reader, struct json root)
{
    struct json entry, meta = json_get(root, "meta");
    reader->cause_key = "cause";
    reader->read_cause = read_cause;
    reader->context = reader;
    struct json threads =
        within_limit(reader, require(reader, root, "threads", JSON_ARRAY), "threads");
    read_meta(reader, meta, threads);
    /* Of Setae's own meta, this much outlives the viewer's conversion of a Gecko file. */
    if (!reader->is_ours)
        read_findings_and_facts(reader, json_get(json_get(root, "profilingLog"), "setae"));

    g_autoptr(GArray) libraries = g_array_new(false, false, sizeof(uint32_t));
    g_autoptr(GPtrArray) files = g_ptr_array_new();
    struct json shared = json_get(root, "shared"),
                first = json_next(&(struct json_cursor[]){json_elements(threads)}[0]);
    bool shares_strings = !has_own_strings(first),
         shares_tables = shares_strings && !has_own_tables(first);
    if (shares_strings) {
        use_string_table(reader, require(reader, require(reader, root, "shared", JSON_OBJECT),
                                         "stringArray", JSON_ARRAY));
        read_sources(reader, shared, files);
    }
    read_libraries(reader, root, libraries);
    if (shares_tables)
        read_tables(reader, shared, libraries, files);
    if (!reader->is_ours)
        reader->profile->meta.has_states = has_state_frames(reader->profile);
    JSON_FOR_EACH(entry, threads) {
        if (!shares_strings)
            use_string_table(reader, require(reader, entry, "stringArray", JSON_ARRAY));
        if (!shares_tables)
            read_tables(reader, entry, libraries, files);
        read_thread(reader, entry);
    }
    JSON_FOR_EACH(entry, within_limit(reader, json_get(root, "counters"), "counters"))
        read_counter(reader, entry);
    JSON_FOR_EACH(entry, json_get(meta, "initialVisibleThreads")) {
        /* The viewer leaves this list as it was when it removes threads. */
        if (is_index(json_number(entry), reader->profile->threads->len))
            profile_thread_at(reader->profile, (uint32_t)json_number(entry))->starts_visible = true;
    }
}
