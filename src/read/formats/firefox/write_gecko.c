/*
 * The Gecko format: an object for each process, and tables of rows private to each thread. It has
 * no weights, so time is cut into rows of one interval. All processes share one start time.
 */
#include <string.h>

#include "common/base/error.h"
#include "common/base/keys.h"
#include "read/formats/firefox/allocation_rows.h"
#include "read/formats/firefox/counter_rows.h"
#include "read/formats/firefox/gecko_location.h"
#include "read/formats/firefox/write_wakes.h"
#include "read/formats/firefox/writer.h"

/* About 100 MB of JSON. */
#define ROW_BUDGET 4e6

struct gecko_writer {
    struct firefox_writer *common;
    const char **locations;  /* by function, made on first use */
    GStringChunk *text;      /* holds them */
    struct numbering stacks; /* those of the current thread */
    /* Sampled time until the next row. It runs on across threads, so that totals stay true. */
    double until_row;
};

static uint32_t location_row(struct gecko_writer *writer, const struct profile_frame *frame)
{
    uint32_t function = frame->function;
    if (!writer->locations[function]) {
        g_autofree char *location = gecko_location_format(writer->common->profile, frame);
        writer->locations[function] = g_string_chunk_insert_const(writer->text, location);
    }
    return number_of(&writer->common->strings, writer->locations[function]);
}

/* Numbers a stack's parents before the stack itself. */
static double stack_row(struct gecko_writer *writer, uint32_t stack)
{
    if (stack == PROFILE_NONE)
        return NAN;
    uint32_t row = index_by_key(writer->stacks.numbers, GUINT_TO_POINTER(stack));
    if (row != UINT32_MAX)
        return row;
    stack_row(writer, profile_stack_at(writer->common->profile, stack)->parent);
    return number_of(&writer->stacks, GUINT_TO_POINTER(stack));
}

static void begin_table(yajl_gen json, const char *key, const char *schema)
{
    json_begin_object(json, key);
    json_put_literal(json, "schema", schema);
    json_begin_array(json, "data");
}

static void end_table(yajl_gen json)
{
    json_end_array(json);
    json_end_object(json);
}

#define WRITE_ROW(...) \
    ARRAY(NULL)        \
    NUMBERS(__VA_ARGS__)

/* A row falls after each interval of sampled time, and has the stack of that moment. */
static void write_samples(struct gecko_writer *writer, const Column *samples)
{
    yajl_gen json = writer->common->json;
    double interval = writer->common->interval, time = -INFINITY;
    double cpu = 0, carry = 0; /* used since the last row */
    bool is_counted = !writer->common->profile->meta.has_states &&
                      interval == writer->common->profile->meta.interval;
    begin_table(json, "samples", "{\"stack\":0,\"time\":1,\"threadCPUDelta\":2,\"eventDelay\":3}");
    FOR_EACH(const struct profile_sample, sample, samples) {
        double done = 0, cpu_share = sample->weight > 0 ? sample->cpu / sample->weight : 0;
        while (done + writer->until_row < sample->weight) {
            done += writer->until_row;
            /* Samples that were rows already keep their own times. */
            cpu += is_counted ? 0 : writer->until_row * cpu_share;
            time = fmax(time, sample->time + (is_counted ? done - fmod(done, interval) : done));
            WRITE_ROW(stack_row(writer, sample->stack), to_microsecond(time),
                      isnan(cpu) ? NAN : round_with_carry(cpu * 1e3, &carry));
            cpu = is_counted ? interval * cpu_share : 0;
            writer->until_row = interval;
        }
        writer->until_row -= sample->weight - done;
        cpu += is_counted ? 0 : (sample->weight - done) * cpu_share;
        firefox_writer_advance(writer->common, 1);
    }
    end_table(json);
}

static void write_cause(struct gecko_writer *writer, const struct profile_cause *cause)
{
    yajl_gen json = writer->common->json;
    json_begin_object(json, "stack");
    json_put_number(json, "tid", cause->tid);
    begin_table(json, "samples", "{\"stack\":0,\"time\":1}");
    WRITE_ROW(stack_row(writer, cause->stack), to_nanosecond(cause->time));
    end_table(json);
    json_end_object(json);
}

static void write_payload(struct gecko_writer *writer, const struct profile_marker *marker)
{
    json_begin_object(writer->common->json, NULL);
    write_marker_values(writer->common, marker);
    if (marker->cause != PROFILE_NONE)
        write_cause(writer, &g_array_index(writer->common->profile->causes, struct profile_cause,
                                           marker->cause));
    json_end_object(writer->common->json);
}

static void write_allocations(struct gecko_writer *writer, const struct profile_thread *thread)
{
    yajl_gen json = writer->common->json;
    g_autoptr(Column) rows = allocation_rows_of(writer->common->profile, thread);
    FOR_EACH(const struct allocation_row, row, rows) {
        json_begin_array(json, NULL);
        NUMBERS(number_of(&writer->common->strings, ALLOCATION_TYPE), row->time, NAN, PHASE_INSTANT,
                CATEGORY_OTHER);
        json_begin_object(json, NULL);
        json_put_string(json, "type", ALLOCATION_TYPE);
        json_put_number(json, "size", row->size);
        json_put_number(json, "memoryAddress", row->address);
        json_put_number(json, "threadId", row->tid);
        if (row->stack != PROFILE_NONE) {
            json_put_number(json, "count", row->count);
            write_cause(writer, &(struct profile_cause){row->stack, row->tid, row->time});
        }
        json_end_object(json);
        json_end_array(json);
    }
}

static void write_markers(struct gecko_writer *writer, const struct profile_thread *thread)
{
    g_auto(MarkerParts) markers = markers_to_write(writer->common, thread);
    yajl_gen json = writer->common->json;
    begin_table(json, "markers",
                "{\"name\":0,\"startTime\":1,\"endTime\":2,\"phase\":3,\"category\":4,\"data\":5}");
    FOR_EACH_MARKER(marker, &markers) {
        struct profile_range times = marker_written_times(marker);
        json_begin_array(json, NULL);
        NUMBERS(number_of(&writer->common->strings, marker->name), times.start, times.end,
                marker->phase, marker->category);
        if (marker->schema != PROFILE_NONE || marker->cause != PROFILE_NONE)
            write_payload(writer, marker);
        json_end_array(json);
        firefox_writer_advance(writer->common, 1);
    }
    write_allocations(writer, thread);
    end_table(json);
}

static void write_stacks_and_frames(struct gecko_writer *writer)
{
    yajl_gen json = writer->common->json;
    const struct profile *profile = writer->common->profile;
    g_auto(Numbering) frames = numbering_create();
    begin_table(json, "stackTable", "{\"prefix\":0,\"frame\":1}");
    FOR_EACH_POINTER(void, index, writer->stacks.keys) {
        const struct profile_stack *stack = profile_stack_at(profile, GPOINTER_TO_UINT(index));
        WRITE_ROW(stack_row(writer, stack->parent),
                  number_of(&frames, GUINT_TO_POINTER(stack->frame)));
    }
    end_table(json);

    begin_table(json, "frameTable",
                "{\"location\":0,\"category\":1,\"subcategory\":2,\"line\":3,\"column\":4,"
                "\"relevantForJS\":5,\"innerWindowID\":6,\"implementation\":7}");
    FOR_EACH_POINTER(void, index, frames.keys) {
        const struct profile_frame *frame = profile_frame_at(profile, GPOINTER_TO_UINT(index));
        WRITE_ROW(location_row(writer, frame), frame->category, frame->is_estimated,
                  frame->line ? (double)frame->line : NAN);
    }
    end_table(json);
}

static void write_thread(struct gecko_writer *writer, const struct profile_thread *thread)
{
    struct firefox_writer *common = writer->common;
    yajl_gen json = common->json;
    const struct profile_process *process = profile_process_at(common->profile, thread->process);
    numbering_clear(&common->strings);
    common->strings = numbering_create();
    writer->stacks = numbering_create();

    json_begin_object(json, NULL);
    write_thread_identity(common, thread, GECKO_MAIN_THREAD);
    json_begin_object(json, "setae");
    json_put_string(json, "name", thread->name);
    json_put_bool(json, "isMain", thread->is_main);
    json_put_bool(json, "startsVisible", thread->starts_visible);
    write_wakes(common->json, common->profile, thread);
    json_end_object(json);
    /* The viewer joins processes of one pid, and makes a string of whatever it finds here. */
    if (strchr(process->id, '.'))
        json_put_string(json, "pid", process->id);
    else
        json_put_number(json, "pid", process->pid);
    write_samples(writer, thread->samples);
    write_markers(writer, thread);
    write_stacks_and_frames(writer);
    WRITE_STRINGS("stringTable", common->strings.keys);
    json_end_object(json);
    numbering_clear(&writer->stacks);
}

static void write_counter(yajl_gen json, const struct profile *profile,
                          const struct profile_counter *counter)
{
    json_begin_object(json, NULL);
    json_put_string(json, "name", counter->name);
    /* Only this category is drawn as a level. */
    json_put_string(json, "category",
                    g_strcmp0(counter->unit, "bytes") == 0 ? "Memory" : "Counter");
    json_put_string(json, "description", counter->description ? counter->description : "");
    json_put_known_string(json, "color", counter->color);
    OBJECT("setae")
        json_put_string(json, "unit", counter->unit);
    begin_table(json, "samples", "{\"time\":0,\"count\":1}");
    g_autoptr(GArray) rows = counter_rows_of(profile, counter);
    FOR_EACH(const struct counter_row, row, rows)
        WRITE_ROW(row->time, row->change);
    end_table(json);
    json_end_object(json);
}

static void write_meta(struct firefox_writer *writer, uint32_t process)
{
    yajl_gen json = writer->json;
    const struct profile_meta *meta = &writer->profile->meta;
    json_begin_object(json, "meta");
    if (process == 0) {
        write_common_meta(writer);
        write_setae_meta(writer);
    } else {
        /* The viewer takes all else from the root, whose schemas serve every process. */
        json_put_number(json, "version", GECKO_VERSION);
        json_put_number(json, "interval", writer->interval);
        json_put_number(json, "startTime", isnan(meta->start_time) ? 0 : meta->start_time);
        json_put_literal(json, "markerSchema", "[]");
    }
    bool exists = process < writer->profile->processes->len;
    json_put_number(json, "shutdownTime",
                    exists ? to_nanosecond(profile_process_at(writer->profile, process)->end)
                           : NAN);
    json_put_bool(json, "presymbolicated", true);
    json_end_object(json);
}

/* Leaves the process's object open, in its list of children. */
static void begin_process(struct gecko_writer *writer, uint32_t process, const GSList *threads)
{
    yajl_gen json = writer->common->json;
    json_begin_object(json, NULL);
    write_meta(writer->common, process);
    if (process == 0) {
        /* The viewer drops meta.setae when it converts this format, but keeps the log. */
        OBJECT("profilingLog")
            OBJECT("setae")
                write_findings_and_facts(json, writer->common->profile);
    }
    json_put_literal(json, "libs", "[]");
    begin_table(json, "sources",
                "{\"id\":0,\"filename\":1,\"startLine\":2,\"startColumn\":3,\"sourceMapURL\":4}");
    end_table(json);
    write_pauses(writer->common);
    ARRAY("threads")
        for (; threads; threads = threads->next)
            write_thread(writer, threads->data);
    ARRAY("counters")
        FOR_EACH(const struct profile_counter, counter, writer->common->profile->counters) {
            if (counter->process == process && counter->points->len)
                write_counter(json, writer->common->profile, counter);
        }
    json_begin_array(json, "processes");
}

static void fit_row_budget(struct firefox_writer *writer)
{
    double total = 0;
    FOR_EACH(const struct profile_thread, thread, writer->profile->threads) {
        FOR_EACH(const struct profile_sample, sample, thread->samples)
            total += sample->weight;
    }
    double factor = ceil(total / writer->interval / ROW_BUDGET);
    if (factor <= 1)
        return;
    say("the Gecko format needs a row for every interval of every thread: to stay within %.0f "
        "million rows, this file has one every %g ms instead of every %g ms",
        ROW_BUDGET / 1e6, writer->interval * factor, writer->interval);
    writer->interval *= factor;
}

void write_gecko(const struct profile *profile, const struct save_options *options,
                 struct output *output)
{
    g_auto(FirefoxWriter) common = firefox_writer_create(profile, options, output);
    fit_row_budget(&common);
    g_autofree const char **locations = g_new0(const char *, profile->functions->len + 1);
    g_autoptr(GStringChunk) text = g_string_chunk_new(16384);
    struct gecko_writer writer = {&common, locations, text, .until_row = common.interval / 2};

    GSList **threads = profile_threads_by_process(profile);
    /* Every other process is a child of the first: the viewer does not look any deeper. */
    begin_process(&writer, 0, threads[0]);
    for (uint32_t process = 1; process < profile->processes->len; process++) {
        begin_process(&writer, process, threads[process]);
        end_table(common.json);
    }
    end_table(common.json);
    profile_free_thread_lists(profile, threads);
}
