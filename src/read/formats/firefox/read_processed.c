/* The processed format: its threads and counters, and the order in which all is read. */
#include "read/formats/firefox/read_processed.h"

#include "read/formats/firefox/allocation_rows.h"
#include "read/formats/firefox/columns.h"
#include "read/formats/firefox/read_meta.h"
#include "read/formats/firefox/read_processed_tables.h"
#include "read/formats/firefox/read_rows.h"
#include "read/formats/firefox/read_samples.h"
#include "read/formats/firefox/read_wakes.h"
#include "read/formats/firefox/versions.h"

static uint32_t read_stack(struct firefox_reader *reader, struct json cell, const char *what)
{
    uint32_t row =
        read_optional_index(reader, cell, reader->profile->stacks->len - reader->first_stack, what);
    return row == PROFILE_NONE ? row : reader->first_stack + row;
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

static void read_thread(struct firefox_reader *reader, struct json entry, bool starts_visible)
{
    uint32_t index = read_thread_identity(reader, entry);
    struct profile_thread *thread = profile_thread_at(reader->profile, index);
    struct profile_process *process = profile_process_at(reader->profile, thread->process);
    thread->starts_visible = starts_visible;
    thread->is_main = json_is_true(json_get(entry, "isMainThread"));
    if (!reader->is_ours)
        process->start =
            read_time(reader, json_get(entry, "processStartupTime"), "processStartupTime");
    process->end = read_time(reader, json_get(entry, "processShutdownTime"), "processShutdownTime");
    if (index == 0)
        read_pauses(reader, json_get(entry, "pausedRanges"));
    read_samples(reader, entry, thread);
    read_allocations(reader, entry, thread->process);
    read_markers(reader, entry, index);
    read_wakes(reader, json_get(entry, "setae"), index);
    json_discard(entry);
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

struct thread_entry {
    struct json source;
    double id;
    bool starts_visible;
};

DEFINE_ORDER(compare_ids, struct thread_entry, COMPARE(a->id, b->id))

/* In the order of the profile that was written, which the file need not have. */
static GArray *list_threads(struct firefox_reader *reader, struct json meta, struct json threads)
{
    GArray *list = kept_array(reader->keeper, struct thread_entry);
    struct json entry;
    JSON_FOR_EACH(entry, threads) {
        struct thread_entry thread = {entry, read_amount(json_get(entry, "setae"), "id")};
        g_array_append_val(list, thread);
    }
    JSON_FOR_EACH(entry, json_get(meta, "initialVisibleThreads")) {
        /* The viewer leaves this list as it was when it removes threads. */
        if (is_index(json_number(entry), list->len))
            g_array_index(list, struct thread_entry, (uint32_t)json_number(entry)).starts_visible =
                true;
    }
    g_array_sort(list, compare_ids);
    return list;
}

static void read_counters(struct firefox_reader *reader, struct json counters)
{
    struct json entry;
    JSON_FOR_EACH(entry, within_limit(reader, counters, "counters"))
        read_counter(reader, entry, find_process(reader, json_get(entry, "pid")));
}

void read_processed(struct firefox_reader *reader, struct json root)
{
    struct json meta = json_get(root, "meta");
    reader->read_stack = read_stack;
    struct json threads =
        within_limit(reader, require(reader, root, "threads", JSON_ARRAY), "threads");
    read_meta(reader, meta, threads);
    /* Of Setae's own meta, this much outlives the viewer's conversion of a Gecko file. */
    if (!reader->is_ours)
        read_findings_and_facts(reader, json_get(json_get(root, "profilingLog"), "setae"));

    g_autoptr(GArray) libraries = array_of(uint32_t);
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
    const GArray *list = list_threads(reader, meta, threads);
    FOR_EACH(const struct thread_entry, thread, list) {
        struct json entry = thread->source;
        if (!shares_strings)
            use_string_table(reader, require(reader, entry, "stringArray", JSON_ARRAY));
        if (!shares_tables)
            read_tables(reader, entry, libraries, files);
        read_thread(reader, entry, thread->starts_visible);
    }
    read_counters(reader, json_get(root, "counters"));
}
