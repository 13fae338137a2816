/* The Firefox Profiler's processed format: columns, one time base, one flat list of threads. */
#include "read/formats/firefox/allocation_rows.h"
#include "read/formats/firefox/counter_rows.h"
#include "read/formats/firefox/write_wakes.h"
#include "read/formats/firefox/writer.h"
#include "read/profile/scripts.h"
#include "read/profile/totals.h"

/*
 * The viewer's own download drops the hidden threads, and keeps the list of the visible ones'
 * places. So those come first.
 */
struct layout {
    uint32_t visible;       /* how many threads are */
    uint32_t *main_threads; /* by process: the place of that thread in the file */
};

static struct layout lay_out(const struct profile *profile, Keeper *keeper)
{
    struct layout layout = {.main_threads =
                                keep(keeper, g_new0(uint32_t, profile->processes->len), g_free)};
    FOR_EACH(const struct profile_thread, thread, profile->threads)
        layout.visible += thread->starts_visible;
    uint32_t next[2] = {layout.visible, 0};
    FOR_EACH(const struct profile_thread, thread, profile->threads) {
        uint32_t place = next[thread->starts_visible]++;
        if (thread->is_main)
            layout.main_threads[thread->process] = place;
    }
    return layout;
}

static void write_meta(struct firefox_writer *writer, const struct layout *layout)
{
    yajl_gen json = writer->json;
    json_begin_object(json, "meta");
    json_put_number(json, "preprocessedProfileVersion", PROCESSED_VERSION);
    write_common_meta(writer);
    json_put_bool(json, "symbolicated", true);
    json_put_bool(json, "usesOnlyOneStackType", !profile_may_have_scripts(writer->profile));
    json_put_bool(json, "sourceCodeIsNotOnSearchfox", true);
    if (layout->visible) {
        WRITE_COLUMN_OVER("initialVisibleThreads", for (uint32_t i = 0; i < layout->visible; i++),
                          i);
        json_put_literal(json, "initialSelectedThreads", "[0]");
    }
    write_information_panel(writer);
    write_setae_meta(writer);
    json_end_object(json);
}

/*
 * A row holds the CPU used since the row before, so what the last sample used needs one more row,
 * without weight.
 */
static bool needs_closing_row(const Column *samples)
{
    return samples->len && g_array_index(samples, struct profile_sample, samples->len - 1).cpu > 0;
}

static void write_sample_times(yajl_gen json, const struct profile_sample *samples, size_t count,
                               size_t rows)
{
    double before = 0;
    ARRAY("timeDeltas")
        for (size_t i = 0; i < rows; scratch_pass(++i, sizeof *samples)) {
            double time = i < count ? samples[i].time : samples[i - 1].time + samples[i - 1].weight;
            /* The viewer's range leaves out a row at its very end, so that one is rounded down. */
            double microseconds = i < count ? rint(time * 1e3) : fmax(ceil(time * 1e3) - 1, before);
            json_put_number(json, NULL, (microseconds - before) / 1e3);
            before = microseconds;
        }
}

static void write_samples(struct firefox_writer *writer, const struct profile_thread *thread)
{
    yajl_gen json = writer->json;
    const struct profile_sample *samples = (void *)thread->samples->data;
    size_t count = thread->samples->len, rows = count + needs_closing_row(thread->samples);
    bool is_timed = writer->profile->meta.has_states;

    json_begin_object(json, "samples");
    ARRAY("stack")
        for (size_t i = 0; i < rows; scratch_pass(++i, sizeof *samples))
            json_put_number(json, NULL, samples[MIN(i, count - 1)].stack);
    write_sample_times(json, samples, count, rows);

    double carry = 0, thousandths = is_timed ? 1e3 : 1e3 / writer->interval;
    json_put_string(json, "weightType", is_timed ? "tracing-ms" : "samples");
    ARRAY("weight")
        for (size_t i = 0; i < rows; scratch_pass(++i, sizeof *samples))
            json_put_number(
                json, NULL,
                i < count ? round_with_carry(samples[i].weight * thousandths, &carry) / 1e3 : 0);

    if (!isnan(thread_cpu_time(thread))) {
        carry = 0;
        ARRAY("threadCPUDelta")
            for (size_t i = 0; i < rows; scratch_pass(++i, sizeof *samples)) {
                double cpu = i ? samples[i - 1].cpu : 0;
                json_put_number(json, NULL, isnan(cpu) ? NAN : round_with_carry(cpu * 1e3, &carry));
            }
    }
    json_put_number(json, "length", rows);
    json_end_object(json);
    firefox_writer_advance(writer, count);
}

static void write_payload(struct firefox_writer *writer, const struct profile_marker *marker)
{
    yajl_gen json = writer->json;
    if (marker->schema == PROFILE_NONE && marker->cause == PROFILE_NONE) {
        json_put_null(json, NULL);
        return;
    }
    json_begin_object(json, NULL);
    write_marker_values(writer, marker);
    if (marker->cause != PROFILE_NONE) {
        const struct profile_cause *cause =
            &g_array_index(writer->profile->causes, struct profile_cause, marker->cause);
        json_begin_object(json, "cause");
        json_put_number(json, "tid", cause->tid);
        json_put_known_number(json, "time", to_nanosecond(cause->time));
        json_put_number(json, "stack", cause->stack == PROFILE_NONE ? NAN : (double)cause->stack);
        json_end_object(json);
    }
    json_end_object(json);
}

#define WRITE_MARKER_COLUMN(key, value) \
    WRITE_COLUMN_OVER(key, FOR_EACH_MARKER(row, &markers), value)

static void write_markers(struct firefox_writer *writer, const struct profile_thread *thread)
{
    g_auto(MarkerParts) markers = markers_to_write(writer, thread);
    yajl_gen json = writer->json;
    json_begin_object(json, "markers");
    WRITE_MARKER_COLUMN("name", number_of(&writer->strings, row->name));
    WRITE_MARKER_COLUMN("startTime", marker_written_times(row).start);
    WRITE_MARKER_COLUMN("endTime", marker_written_times(row).end);
    WRITE_MARKER_COLUMN("phase", row->phase);
    WRITE_MARKER_COLUMN("category", row->category);
    unsigned display = 0, count = 0;
    ARRAY("data")
        FOR_EACH_MARKER(marker, &markers) {
            count++;
            write_payload(writer, marker);
            if (marker->schema < writer->profile->schemas->len)
                display |= profile_schema_at(writer->profile, marker->schema)->display;
            firefox_writer_advance(writer, 1);
        }
    json_put_number(json, "length", count);
    json_end_object(json);
    if (display & DISPLAY_TIMELINE || writer->thread->legs)
        json_put_bool(json, "showMarkersInTimeline", true);
}

static void write_allocations(struct firefox_writer *writer, const struct profile_thread *thread)
{
    yajl_gen json = writer->json;
    g_autoptr(Column) rows = allocation_rows_of(writer->profile, thread);
    if (!rows->len)
        return;
    json_begin_object(json, "nativeAllocations");
    WRITE_COLUMN("time", struct allocation_row, rows, row->time);
    WRITE_COLUMN("weight", struct allocation_row, rows, row->size);
    WRITE_COLUMN("stack", struct allocation_row, rows,
                 row->stack == PROFILE_NONE ? NAN : (double)row->stack);
    WRITE_COLUMN("memoryAddress", struct allocation_row, rows, row->address);
    WRITE_COLUMN("threadId", struct allocation_row, rows, row->tid);
    WRITE_COLUMN("count", struct allocation_row, rows, row->count);
    json_put_string(json, "weightType", "bytes");
    json_put_number(json, "length", rows->len);
    json_end_object(json);
}

static void write_thread(struct firefox_writer *writer, const struct profile_thread *thread)
{
    yajl_gen json = writer->json;
    const struct profile_process *process = profile_process_at(writer->profile, thread->process);
    json_begin_object(json, NULL);
    write_thread_identity(writer, thread, NULL);
    json_put_string(json, "pid", process->id);
    json_put_bool(json, "isMainThread", thread->is_main);
    json_put_number(json, "processStartupTime",
                    isnan(process->start) ? 0 : to_nanosecond(process->start));
    json_put_number(json, "processShutdownTime", to_nanosecond(process->end));
    OBJECT("setae")
        write_wakes(writer->json, writer->profile, thread);
    write_pauses(writer);
    write_samples(writer, thread);
    write_allocations(writer, thread);
    write_markers(writer, thread);
    json_end_object(json);
}

static void write_threads(struct firefox_writer *writer, bool are_visible)
{
    FOR_EACH(const struct profile_thread, thread, writer->profile->threads) {
        if (thread->starts_visible == are_visible)
            write_thread(writer, thread);
    }
}

static void write_counter_display(yajl_gen json, const struct profile_counter *counter)
{
    const char *unit = counter->unit ? counter->unit : "";
    json_begin_object(json, "display");
    json_put_string(json, "graphType", "line-accumulated");
    json_put_string(json, "unit", unit);
    json_put_string(json, "color", counter->color ? counter->color : "grey");
    json_put_string(json, "label", counter->name);
    json_put_number(json, "sortWeight", 50);
    json_put_null(json, "markerSchemaLocation");
    ARRAY("tooltipRows")
        OBJECT(NULL) {
            json_put_string(json, "type", "value");
            /* The viewer sums the changes only from the start of what is in view. */
            json_put_string(json, "source", "sample-number");
            json_put_string(json, "label", counter->name);
            OBJECT("format")
                json_put_string(json, "unit", *unit ? unit : "number");
        }
    json_end_object(json);
}

static void write_counter(struct firefox_writer *writer, const struct layout *layout,
                          const struct profile_counter *counter)
{
    yajl_gen json = writer->json;
    const struct profile_process *process = profile_process_at(writer->profile, counter->process);
    json_begin_object(json, NULL);
    json_put_string(json, "name", counter->name);
    json_put_string(json, "category", "Counter");
    json_put_string(json, "description", counter->description ?: "");
    json_put_string(json, "pid", process->id);
    json_put_number(json, "mainThreadIndex", layout->main_threads[counter->process]);
    g_autoptr(GArray) rows = counter_rows_of(writer->profile, counter);
    json_begin_object(json, "samples");
    WRITE_COLUMN("time", struct counter_row, rows, row->time);
    WRITE_COLUMN("count", struct counter_row, rows, row->change);
    WRITE_COLUMN("number", struct counter_row, rows, row->level);
    json_put_number(json, "length", rows->len);
    json_end_object(json);
    write_counter_display(json, counter);
    json_end_object(json);
    firefox_writer_advance(writer, counter->points->len);
}

void write_processed(const struct profile *profile, const struct save_options *options,
                     struct output *output)
{
    g_auto(FirefoxWriter) writer = firefox_writer_create(profile, options, output);
    g_autoptr(Keeper) keeper = keeper_create();
    struct layout layout = lay_out(profile, keeper);
    json_begin_object(writer.json, NULL);
    write_meta(&writer, &layout);
    json_begin_array(writer.json, "threads");
    write_threads(&writer, true);
    write_threads(&writer, false);
    json_end_array(writer.json);
    json_begin_array(writer.json, "counters");
    FOR_EACH(const struct profile_counter, counter, profile->counters) {
        if (counter->points->len)
            write_counter(&writer, &layout, counter);
    }
    json_end_array(writer.json);
    /* Last, because all the above add to its strings. */
    write_shared_tables(&writer);
    json_end_object(writer.json);
}
