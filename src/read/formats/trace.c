/*
 * Trace events, for Perfetto. A thread's stacks become nested slices over time. Markers with a
 * length may overlap, so they become asynchronous slices, which get tracks of their own.
 */
#include "read/formats/json_writer.h"
#include "read/formats/writers.h"
#include "read/profile/wait_markers.h"
#include "read/profile/wording.h"

/* Ids for the second user of a pid or tid start above any that Linux gives. */
#define FIRST_SPARE_ID (1 << 22)

struct trace_writer {
    const struct profile *profile;
    yajl_gen json;
    double pid, tid; /* of the events being written */
    GArray *open;    /* the stack whose slices are open, as function indexes, root first */
    uint64_t spans;  /* asynchronous ones so far */
};

/* Leaves the event open for more members. */
static void begin_event(struct trace_writer *writer, const char *phase, const char *name,
                        double time)
{
    json_begin_object(writer->json, NULL);
    json_put_string(writer->json, "ph", phase);
    json_put_known_string(writer->json, "name", name);
    json_put_number(writer->json, "pid", writer->pid);
    json_put_number(writer->json, "tid", writer->tid);
    json_put_number(writer->json, "ts",
                    rint(fmax(time - writer->profile->meta.start, 0) * 1e6) / 1e3);
}

static void write_name(struct trace_writer *writer, const char *kind, const char *name)
{
    begin_event(writer, "M", kind, NAN);
    json_begin_object(writer->json, "args");
    json_put_string(writer->json, "name", name ? name : "");
    json_end_object(writer->json);
    json_end_object(writer->json);
}

static void close_slices(struct trace_writer *writer, size_t kept, double time)
{
    for (size_t depth = writer->open->len; depth > kept; depth--) {
        begin_event(writer, "E", NULL, time);
        json_end_object(writer->json);
    }
    g_array_set_size(writer->open, kept);
}

/* `path` is scratch space. */
static void enter_stack(struct trace_writer *writer, uint32_t stack, double time, GArray *path)
{
    const struct profile *profile = writer->profile;
    g_array_set_size(path, 0);
    for (; stack != PROFILE_NONE; stack = profile_stack_at(profile, stack)->parent)
        g_array_append_val(path, stack);

    for (size_t depth = 0; depth < path->len; depth++) {
        const struct profile_frame *frame =
            profile_leaf_frame(profile, g_array_index(path, uint32_t, path->len - 1 - depth));
        if (depth < writer->open->len &&
            g_array_index(writer->open, uint32_t, depth) == frame->function)
            continue;
        close_slices(writer, depth, time);
        begin_event(writer, "B", profile_function_at(profile, frame->function)->name, time);
        json_put_string(writer->json, "cat", profile_category_at(profile, frame->category)->name);
        json_end_object(writer->json);
        g_array_append_val(writer->open, frame->function);
    }
    close_slices(writer, path->len, time);
}

/* Each sample keeps its weight, and follows the one before unless there is a real gap. */
static void write_stacks(struct trace_writer *writer, const struct profile_thread *thread)
{
    g_autoptr(GArray) path = array_of(uint32_t);
    double now = writer->profile->meta.start;
    FOR_EACH(const struct profile_sample, sample, thread->samples) {
        double slack = writer->open->len ? writer->profile->meta.interval / 2 : 0;
        if (sample->time > now + slack) {
            close_slices(writer, 0, now);
            now = sample->time;
        }
        enter_stack(writer, sample->stack, now, path);
        now += sample->weight;
    }
    close_slices(writer, 0, now);
}

static void write_arguments(struct trace_writer *writer, const struct profile_thread *thread,
                            const struct profile_marker *marker)
{
    json_begin_object(writer->json, "args");
    for (int field = 0; marker->schema == WAIT_MARKER && field < WAIT_FIELD_COUNT; field++) {
        g_autofree char *text =
            wake_field_text(writer->profile, thread_wake_at(thread, marker->first_value), field);
        json_put_known_string(writer->json, wait_schema.fields[field].key, text);
    }
    FOR_EACH_VALUE(value, writer->profile, marker) {
        g_autofree char *text =
            value->type == VALUE_CLUES ? clues_text(writer->profile, value->clues) : NULL;
        if (value->type == VALUE_NUMBER)
            json_put_known_number(writer->json, value->key, value->number);
        else if (value->type != VALUE_BOOLEAN)
            json_put_string(writer->json, value->key, text ?: value->string);
        else
            json_put_bool(writer->json, value->key, value->boolean);
    }
    json_end_object(writer->json);
}

static void begin_span_event(struct trace_writer *writer, const char *phase, const char *name,
                             double time)
{
    char id[24];
    g_snprintf(id, sizeof id, "0x%" G_GINT64_MODIFIER "x", writer->spans);
    begin_event(writer, phase, name, time);
    json_put_string(writer->json, "cat", "marker");
    json_begin_object(writer->json, "id2");
    json_put_string(writer->json, "local", id);
    json_end_object(writer->json);
}

static void write_marker(struct trace_writer *writer, const struct profile_thread *thread,
                         const struct profile_marker *marker)
{
    struct profile_range range = profile_marker_range(writer->profile, marker);
    if (marker->phase == PHASE_INSTANT) {
        begin_event(writer, "i", marker->name, range.start);
        json_put_string(writer->json, "cat", "marker");
        json_put_string(writer->json, "s", "t");
    } else {
        writer->spans++;
        begin_span_event(writer, "b", marker->name, range.start);
    }
    write_arguments(writer, thread, marker);
    json_end_object(writer->json);
    if (marker->phase != PHASE_INSTANT) {
        begin_span_event(writer, "e", marker->name, fmax(range.end, range.start));
        json_end_object(writer->json);
    }
}

static void write_counter(struct trace_writer *writer, const struct profile_counter *counter)
{
    FOR_EACH(const struct profile_point, point, counter->points) {
        begin_event(writer, "C", counter->name, point->time);
        json_begin_object(writer->json, "args");
        json_put_number(writer->json, "value", point->level);
        json_end_object(writer->json);
        json_end_object(writer->json);
    }
}

static double unique_id(GHashTable *used, int32_t id, size_t index)
{
    return g_hash_table_add(used, GINT_TO_POINTER(id)) ? id : FIRST_SPARE_ID + (double)index;
}

void write_trace(const struct profile *profile, G_GNUC_UNUSED const struct save_options *options,
                 struct output *output)
{
    g_auto(yajl_gen) json = json_writer_create(output);
    g_autoptr(GArray) open = array_of(uint32_t);
    g_autoptr(GHashTable) used_pids = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) used_tids = g_hash_table_new(NULL, NULL);
    g_autofree double *pids = g_new0(double, profile->processes->len + 1);
    struct trace_writer writer = {profile, json, .open = open};
    json_begin_object(json, NULL);
    json_put_string(json, "displayTimeUnit", "ms");
    json_begin_array(json, "traceEvents");
    for (uint32_t i = 0; i < profile->processes->len; i++) {
        const struct profile_process *process = profile_process_at(profile, i);
        writer.pid = writer.tid = pids[i] = unique_id(used_pids, process->pid, i);
        write_name(&writer, "process_name", process->name);
    }
    for (uint32_t i = 0; i < profile->threads->len; i++) {
        const struct profile_thread *thread = profile_thread_at(profile, i);
        writer.pid = pids[thread->process];
        writer.tid = unique_id(used_tids, thread->tid, profile->processes->len + i);
        write_name(&writer, "thread_name", thread->name);
        write_stacks(&writer, thread);
        g_autoptr(Column) markers = thread_shown_markers(thread);
        FOR_EACH(const struct profile_marker, marker, markers)
            write_marker(&writer, thread, marker);
    }
    FOR_EACH(const struct profile_counter, counter, profile->counters) {
        writer.pid = writer.tid = pids[counter->process];
        write_counter(&writer, counter);
    }
    json_end_array(json);
    json_end_object(json);
}
