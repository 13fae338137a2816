/* The Gecko format: an object for each process, and tables of rows private to each thread. */
#include "read/formats/firefox/read_gecko.h"

#include "read/formats/firefox/columns.h"
#include "read/formats/firefox/gecko_location.h"
#include "read/formats/firefox/read_meta.h"
#include "read/formats/firefox/read_rows.h"
#include "read/formats/firefox/read_samples.h"
#include "read/formats/firefox/read_wakes.h"

struct frame_row {
    bool is_estimated;
    const char *location;
    uint32_t line, category;
    /* Parsed on first use, as a leaf and as a caller. */
    uint32_t functions[2];
    uint64_t addresses[2];
};

struct stack_row {
    uint32_t parent, frame;
    uint32_t stacks[2]; /* the model's, made on first use, as a leaf and as a caller */
};

struct thread_reader {
    struct firefox_reader *common;
    const GArray *mappings;
    GArray *frames, *stacks;
};

static void read_frames_and_stacks(struct thread_reader *reader, struct json thread)
{
    struct firefox_reader *common = reader->common;
    struct table rows =
        OPEN_TABLE(common, thread, "frameTable", "location", "line", "category", "subcategory");
    while (next_row(common, &rows)) {
        struct frame_row row = {
            .location = read_string_index(common, rows.cells[0], "frameTable.location"),
            .line = read_whole(rows.cells[1], UINT32_MAX),
            .category = read_category(common, rows.cells[2], "frameTable.category"),
            .functions = {PROFILE_NONE, PROFILE_NONE},
        };
        row.is_estimated = common->is_ours && json_number(rows.cells[3]) == 1;
        g_array_append_val(reader->frames, row);
    }

    g_autoptr(GArray) depths = array_of(uint16_t);
    rows = OPEN_TABLE(common, thread, "stackTable", "prefix", "frame");
    while (next_row(common, &rows)) {
        double parent = read_duration(common, rows.cells[0], "stackTable.prefix");
        uint32_t frame = read_index(common, rows.cells[1], reader->frames->len, "stackTable.frame");
        if (!check_stack_row(common, depths, parent))
            return;
        struct stack_row row = {
            isnan(parent) ? PROFILE_NONE : parent, frame, {PROFILE_NONE, PROFILE_NONE}};
        g_array_append_val(reader->stacks, row);
    }
}

static uint32_t model_frame(struct thread_reader *reader, uint32_t index, bool is_caller,
                            uint32_t parent)
{
    struct profile *profile = reader->common->profile;
    struct frame_row *row = &g_array_index(reader->frames, struct frame_row, index);
    if (row->functions[is_caller] == PROFILE_NONE) {
        struct profile_frame parsed =
            gecko_location_parse(profile, row->location, reader->mappings, is_caller);
        row->functions[is_caller] = parsed.function;
        row->addresses[is_caller] = parsed.address;
    }
    struct profile_frame frame = {.function = row->functions[is_caller],
                                  .category = row->category,
                                  .line = row->line,
                                  .address = row->addresses[is_caller],
                                  .is_estimated = row->is_estimated};
    if (frame.category == PROFILE_NONE)
        frame.category =
            parent == PROFILE_NONE ? CATEGORY_OTHER : profile_leaf_frame(profile, parent)->category;
    return profile_add_frame(profile, &frame);
}

static uint32_t model_stack(struct thread_reader *reader, uint32_t index, bool is_caller)
{
    if (index == PROFILE_NONE)
        return PROFILE_NONE;
    struct stack_row *row = &g_array_index(reader->stacks, struct stack_row, index);
    if (row->stacks[is_caller] == PROFILE_NONE) {
        uint32_t parent = model_stack(reader, row->parent, true);
        uint32_t frame = model_frame(reader, row->frame, is_caller, parent);
        row->stacks[is_caller] = profile_add_stack(reader->common->profile, parent, frame);
    }
    return row->stacks[is_caller];
}

static uint32_t read_stack(struct firefox_reader *common, struct json cell, const char *what)
{
    struct thread_reader *reader = common->context;
    return model_stack(reader, read_optional_index(common, cell, reader->stacks->len, what), false);
}

/* Returns the thread's process. */
static uint32_t read_thread(struct firefox_reader *common, struct json entry,
                            const GArray *mappings)
{
    uint32_t index = read_thread_identity(common, entry);
    struct profile_thread *thread = profile_thread_at(common->profile, index);
    struct json own = json_get(entry, "setae");
    thread->is_main = g_strcmp0(thread->name, GECKO_MAIN_THREAD) == 0;
    if (!json_is_absent(own)) {
        thread->name = read_text(common, own, "name");
        thread->is_main = json_is_true(json_get(own, "isMain"));
        thread->starts_visible = json_is_true(json_get(own, "startsVisible"));
    }

    g_autoptr(GArray) frames = array_of(struct frame_row);
    g_autoptr(GArray) stacks = array_of(struct stack_row);
    struct thread_reader reader = {common, mappings, frames, stacks};
    common->context = &reader;
    use_string_table(common, require(common, entry, "stringTable", JSON_ARRAY));
    read_frames_and_stacks(&reader, entry);
    read_samples(common, entry, thread);
    read_markers(common, entry, index);
    read_wakes(common, own, index);
    common->context = NULL;
    json_discard(entry);
    return thread->process;
}

static GArray *read_mappings(struct firefox_reader *reader, struct json libraries)
{
    GArray *mappings = array_of(struct gecko_mapping);
    struct json library;
    JSON_FOR_EACH(library, libraries) {
        struct gecko_mapping mapping = {
            .start = read_whole(json_get(library, "start"), LARGEST_ADDRESS),
            .end = read_whole(json_get(library, "end"), LARGEST_ADDRESS),
            .offset = read_whole(json_get(library, "offset"), LARGEST_ADDRESS),
            .library = read_library(reader, library, NULL),
        };
        g_array_append_val(mappings, mapping);
    }
    return mappings;
}

static void read_process(struct firefox_reader *reader, struct json source)
{
    struct json entry, meta = require(reader, source, "meta", JSON_OBJECT);
    /* Each process counts time from its own start. */
    double shift = read_duration(reader, json_get(meta, "startTime"), "startTime") -
                   reader->profile->meta.start_time;
    reader->shift = isnan(shift) ? 0 : shift;
    read_schemas(reader, meta);

    g_autoptr(GArray) mappings = read_mappings(reader, json_get(source, "libs"));
    uint32_t index = PROFILE_NONE;
    JSON_FOR_EACH(entry,
                  within_limit(reader, require(reader, source, "threads", JSON_ARRAY), "threads")) {
        index = read_thread(reader, entry, mappings);
        struct profile_process *process = profile_process_at(reader->profile, index);
        if (!reader->is_ours)
            process->start = reader->shift;
        process->end = read_time(reader, json_get(meta, "shutdownTime"), "shutdownTime");
    }
    JSON_FOR_EACH(entry, within_limit(reader, json_get(source, "counters"), "counters")) {
        if (index != PROFILE_NONE)
            read_counter(reader, entry, index);
    }
    JSON_FOR_EACH(entry, within_limit(reader, json_get(source, "processes"), "processes"))
        read_process(reader, entry);
}

void read_gecko(struct firefox_reader *reader, struct json root)
{
    reader->is_gecko = true;
    reader->read_stack = read_stack;
    read_meta(reader, json_get(root, "meta"), (struct json){0});
    read_pauses(reader, json_get(root, "pausedRanges"));
    read_process(reader, root);
}
