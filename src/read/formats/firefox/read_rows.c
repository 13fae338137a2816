#include "read/formats/firefox/read_rows.h"

#include "read/formats/firefox/allocation_rows.h"
#include "read/formats/firefox/clues.h"
#include "read/formats/firefox/file_markers.h"
#include "read/formats/firefox/private_text.h"
#include "read/formats/firefox/read_meta.h"
#include "read/formats/firefox/read_wakes.h"
#include "read/profile/wait_markers.h"
#include "read/profile/wakes.h"

uint32_t read_thread_identity(struct firefox_reader *reader, struct json entry)
{
    struct profile *profile = reader->profile;
    uint32_t process_index = find_process(reader, json_get(entry, "pid"));
    struct profile_process *process = profile_process_at(profile, process_index);
    if (!process->name)
        process->name = read_text(reader, entry, "processName");
    const char *type = read_text(reader, entry, "processType");
    if (!process->type && g_strcmp0(type, "default") != 0)
        process->type = type;

    uint32_t index =
        profile_add_thread(profile, process_index, read_whole(json_get(entry, "tid"), INT32_MAX));
    struct profile_thread *thread = profile_thread_at(profile, index);
    thread->name = read_text(reader, entry, "name");
    thread->start = read_time(reader, json_get(entry, "registerTime"), "registerTime");
    thread->end = read_time(reader, json_get(entry, "unregisterTime"), "unregisterTime");
    return index;
}

bool folds_samples(const struct firefox_reader *reader)
{
    return reader->detail != LOAD_EVERYTHING && reader->profile->meta.has_states;
}

Column *begin_samples(struct firefox_reader *reader, struct profile_thread *thread)
{
    const struct profile_process *process = profile_process_at(reader->profile, thread->process);
    if (!folds_samples(reader))
        return thread->samples;
    thread->pooled_times = g_new0(double, STATE_COUNT);
    thread->outline = column_of(struct profile_sample);
    /* Ranks are compared by the stacks of single threads. */
    if (!isnan(process->rank))
        return thread->samples;
    void *key = process->name ? (void *)process->name : (void *)process->id;
    if (!g_hash_table_contains(reader->pools, key))
        g_hash_table_insert(reader->pools, key, thread->samples);
    return g_hash_table_lookup(reader->pools, key);
}

static void learn_new_stacks(struct firefox_reader *reader)
{
    size_t count = reader->profile->stacks->len;
    if (count == reader->folded_count)
        return;
    reader->folded = g_renew(struct folded_stack, reader->folded, count);
    for (size_t i = reader->folded_count; i < count; i++)
        reader->folded[i] = (struct folded_stack){0, profile_stack_state(reader->profile, i)};
    reader->folded_count = count;
}

static void extend_outline(const struct firefox_reader *reader, Column *outline,
                           const struct profile_sample *rows, size_t count)
{
    const struct profile_meta *meta = &reader->profile->meta;
    double grain = (meta->end - meta->start) / reader->outline_rows;
    struct profile_sample *last =
        outline->len ? &g_array_index(outline, struct profile_sample, outline->len - 1) : NULL;
    for (const struct profile_sample *row = rows; row < rows + count; row++) {
        if (last && fabs(last->time + last->weight - row->time) <= ROUNDING_MS &&
            (last->stack == row->stack ||
             (last->weight + row->weight <= grain &&
              reader->folded[last->stack].state == reader->folded[row->stack].state))) {
            last->weight = row->time + row->weight - last->time;
        } else if (row->weight > 0 && (!last || row->time >= last->time)) {
            column_append(outline, row);
            last = &g_array_index(outline, struct profile_sample, outline->len - 1);
        }
    }
}

void fold_samples(struct firefox_reader *reader, struct profile_thread *thread, Column *samples,
                  const struct profile_sample *rows, size_t count)
{
    learn_new_stacks(reader);
    /* With many stacks both lookups miss the cache: let the misses overlap. */
    for (size_t i = 0; i < count; i++) {
        uint32_t row = reader->folded[rows[i].stack].row;
        if (row < samples->len)
            __builtin_prefetch(&g_array_index(samples, struct profile_sample, row).stack);
    }
    for (const struct profile_sample *sample = rows; sample < rows + count; sample++) {
        struct folded_stack *folded = &reader->folded[sample->stack];
        thread->pooled_times[folded->state] += sample->weight;
        /* The row may be left from another array, so it has to prove itself. */
        struct profile_sample *sums = (void *)samples->data;
        if (folded->row < samples->len && sums[folded->row].stack == sample->stack)
            sums[folded->row].weight += sample->weight;
        else
            folded->row = column_append(samples, sample);
    }
    extend_outline(reader, thread->outline, rows, count);
}

void add_sample_row(struct firefox_reader *reader, struct profile_thread *thread, Column *samples,
                    const struct sample_row *row)
{
    if (isnan(row->time) || !(row->weight >= 0))
        reader_fail(reader, "a sample has no time, or a weight that is missing or negative");
    if (samples->len && !folds_samples(reader)) {
        struct profile_sample *last =
            &g_array_index(samples, struct profile_sample, samples->len - 1);
        double cpu = json_number(row->cpu_delta) * reader->cpu_unit;
        if (cpu >= 0 && cpu < G_MAXINT32)
            last->cpu = isnan(last->cpu) ? cpu : last->cpu + cpu;
    }
    /* Such rows only bring the CPU time of the one before. */
    if (reader->error || row->stack == PROFILE_NONE || row->weight == 0)
        return;
    struct profile_sample sample = {row->time, row->weight, NAN, row->stack};
    if (folds_samples(reader))
        fold_samples(reader, thread, samples, &sample, 1);
    else
        column_append(samples, &sample);
}

static int compare_times(const void *left, const void *right)
{
    const struct profile_sample *a = left, *b = right;
    return COMPARE(a->time, b->time);
}

void finish_samples(struct firefox_reader *reader, Column *samples)
{
    struct profile_sample *rows = (void *)samples->data;
    if (!samples->len || folds_samples(reader))
        return;
    /* Setae leaves out the closing row when the last sample used no CPU. */
    struct profile_sample *last = &rows[samples->len - 1];
    if (reader->profile->meta.has_states && isnan(last->cpu) &&
        profile_stack_state(reader->profile, last->stack) != STATE_RUNNING)
        last->cpu = 0;
    for (size_t i = 1; i < samples->len; i++) {
        if (rows[i].time < rows[i - 1].time) {
            column_sort(samples, compare_times);
            return;
        }
    }
}

/* The viewer has code of its own for these, which needs nested values that the model drops. */
static bool has_unkept_payload(const char *type)
{
    static const char *const types[] = {
        "GCMajor",       "GCMinor",           "GCSlice", "Network", "CompositorScreenshot",
        "JS allocation", "Native allocation", NULL};
    return g_strv_contains(types, type);
}

/* Returns false for a value that the model cannot hold. */
static bool read_value(struct firefox_reader *reader, const struct profile_schema *schema,
                       struct json source, struct profile_value *value)
{
    gint64 pid;
    switch (json_type(source)) {
    case JSON_BOOLEAN:
        *value = (struct profile_value){value->key, VALUE_BOOLEAN, .boolean = json_is_true(source)};
        return true;
    case JSON_STRING:
        if (g_str_equal(value->key, "otherPid") &&
            g_ascii_string_to_signed(json_string(source), 10, 0, INT32_MAX, &pid, NULL))
            *value = (struct profile_value){value->key, VALUE_NUMBER, .number = pid};
        else
            *value =
                (struct profile_value){value->key, VALUE_STRING, .string = json_string(source)};
        return true;
    case JSON_NUMBER:
        *value = (struct profile_value){value->key, VALUE_NUMBER, .number = json_number(source)};
        if (is_string_index_field(schema, value->key)) {
            value->type = VALUE_STRING;
            value->string = read_string_index(reader, source, "a marker's field");
        } else if (is_payload_time(value->key)) {
            value->number += reader->shift;
        }
        return true;
    default:
        return false;
    }
}

static size_t read_values(struct firefox_reader *reader, struct json payload, uint32_t schema,
                          struct profile_value values[UINT8_MAX])
{
    size_t count = 0;
    struct json_cursor members = json_members(payload);
    for (const char *key; count < UINT8_MAX && (key = json_string(json_next(&members)));) {
        struct json source = json_next(&members);
        if (g_str_equal(key, "type") || g_str_equal(key, reader->cause_key) ||
            is_for_viewer_only(key))
            continue;
        values[count].key = profile_intern(reader->profile, key);
        count +=
            read_value(reader, profile_schema_at(reader->profile, schema), source, &values[count]);
    }
    return count;
}

/* The Gecko format has them among its markers. */
static void read_allocation(struct firefox_reader *reader, uint32_t thread, double time,
                            struct json payload)
{
    struct json cause = json_get(payload, reader->cause_key);
    struct allocation_row row = {
        time,
        json_number(json_get(payload, "memoryAddress")),
        json_number(json_get(payload, "size")),
        json_type(cause) == JSON_OBJECT ? reader->read_cause(reader->context, cause).stack
                                        : PROFILE_NONE,
        read_whole(json_get(payload, "threadId"), INT32_MAX),
        json_number(json_get(payload, "count")),
    };
    add_allocation_row(reader, profile_thread_at(reader->profile, thread)->process, &row);
}

void add_marker_row(struct firefox_reader *reader, uint32_t thread, const struct marker_row *row)
{
    uint32_t category = read_category(reader, row->category, "a marker's category");
    struct profile_marker marker = {
        .name = read_string_index(reader, row->name, "a marker's name"),
        .start = read_time(reader, row->start, "a marker's start"),
        .end = read_time(reader, row->end, "a marker's end"),
        .phase = read_index(reader, row->phase, PHASE_CLOSE + 1, "a marker's phase"),
        .category = category == PROFILE_NONE ? CATEGORY_OTHER : category,
        .schema = PROFILE_NONE,
    };
    bool needs_end = marker.phase == PHASE_INTERVAL || marker.phase == PHASE_CLOSE;
    if ((marker.phase != PHASE_CLOSE && isnan(marker.start)) || (needs_end && isnan(marker.end)))
        reader_fail(reader, "the marker '%.80s' lacks a time that its phase needs", marker.name);

    struct profile_value values[UINT8_MAX];
    size_t count = 0;
    const char *type = json_string(json_get(row->data, "type"));
    if (g_strcmp0(type, PRIVATE_SCHEMA) == 0) {
        struct private_text text = {thread, marker.name, json_string(json_get(row->data, "of")),
                                    read_whole(json_get(row->data, "index"), UINT32_MAX),
                                    json_string(json_get(row->data, "text"))};
        if (is_private_object(&text))
            g_hash_table_insert(reader->private_objects, GUINT_TO_POINTER(text.index),
                                (char *)text.text);
        private_text_restore(reader, &text);
        return;
    }
    if (type &&
        (is_for_viewer_only(type) || read_file_marker(reader, thread, &marker, type, row->data)))
        return;
    if (reader->is_ours && g_strcmp0(type, WAIT_SCHEMA) == 0) {
        read_wait_marker(reader, thread, &marker, row->data);
        return;
    }
    if (reader->is_ours && g_strcmp0(type, ALLOCATION_TYPE) == 0) {
        read_allocation(reader, thread, marker.start, row->data);
        return;
    }
    if (type && (reader->is_ours || !has_unkept_payload(type))) {
        marker.schema =
            profile_add_schema(reader->profile, type, NULL, DISPLAY_CHART | DISPLAY_TABLE, NULL, 0);
        count = read_values(reader, row->data, marker.schema, values);
    }
    struct json source = json_get(row->data, reader->cause_key);
    struct profile_cause cause = {.stack = PROFILE_NONE};
    if (json_type(source) == JSON_OBJECT)
        cause = reader->read_cause(reader->context, source);

    /* Payloads are read even when not kept, so that every command refuses the same files. */
    bool keeps_payload = reader->detail == LOAD_EVERYTHING;
    for (size_t i = 0; keeps_payload && i < count; i++) {
        if (values[i].type == VALUE_STRING)
            read_value_clues(reader, row->data, type, &values[i]);
    }
    if (!reader->error) {
        profile_add_marker(reader->profile, thread, marker,
                           keeps_payload && cause.stack != PROFILE_NONE ? &cause : NULL, values,
                           keeps_payload ? count : 0);
    }
}

/* Firefox writes many intervals as two halves, which pair by name, the last opened first. */
void finish_markers(struct firefox_reader *reader, Column *markers)
{
    if (reader->is_ours)
        return;
    g_autoptr(GHashTable) open =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_queue_free);
    struct profile_marker *rows = (void *)markers->data;
    size_t kept = 0;
    for (size_t i = 0; i < markers->len; i++) {
        struct profile_marker marker = rows[i];
        GQueue *halves = g_hash_table_lookup(open, marker.name);
        if (marker.phase == PHASE_CLOSE && halves && halves->length) {
            struct profile_marker *first = g_queue_pop_tail(halves);
            marker.start = first->start;
            if (marker.schema != PROFILE_NONE && first->schema == PROFILE_NONE)
                *first = marker;
            first->end = marker.end;
            first->phase = PHASE_INTERVAL;
            continue;
        }
        if (marker.phase == PHASE_OPEN) {
            if (!halves) {
                halves = g_queue_new();
                g_hash_table_insert(open, (char *)marker.name, halves);
            }
            g_queue_push_tail(halves, &rows[kept]);
        }
        rows[kept++] = marker;
    }
    markers->len = kept;
}

void add_counter_row(struct firefox_reader *reader, Column *points, double time, struct json change)
{
    struct profile_point point = {time, json_number(change)};
    if (isnan(point.time) || !isfinite(point.level))
        reader_fail(reader, "a counter has a row without a time or a count");
    if (points->len)
        point.level += g_array_index(points, struct profile_point, points->len - 1).level;
    column_append(points, &point);
}
