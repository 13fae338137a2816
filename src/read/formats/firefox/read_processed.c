/* The processed format: its threads and counters, and the order in which all is read. */
#include "read/formats/firefox/read_processed.h"

#include "read/formats/firefox/allocation_rows.h"
#include "read/formats/firefox/columns.h"
#include "read/formats/firefox/read_meta.h"
#include "read/formats/firefox/read_processed_tables.h"
#include "read/formats/firefox/read_rows.h"
#include "read/formats/firefox/read_wakes.h"
#include "read/formats/firefox/versions.h"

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
                            struct profile_thread *thread, Column *samples, double *nanoseconds)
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

    Column *samples = begin_samples(reader, thread);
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
