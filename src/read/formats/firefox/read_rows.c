#include "read/formats/firefox/read_rows.h"

#include "read/formats/firefox/allocation_rows.h"
#include "read/formats/firefox/clues.h"
#include "read/formats/firefox/columns.h"
#include "read/formats/firefox/file_markers.h"
#include "read/formats/firefox/private_text.h"
#include "read/formats/firefox/read_meta.h"
#include "read/formats/firefox/read_wakes.h"
#include "read/profile/wait_markers.h"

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

static const char *cause_key(const struct firefox_reader *reader)
{
    return reader->is_gecko ? "stack" : "cause";
}

/* The stack that a payload has, if any. The Gecko format wraps it in a table of one sample. */
static struct profile_cause read_cause(struct firefox_reader *reader, struct json payload)
{
    struct json source = json_get(payload, cause_key(reader));
    struct json stack = json_get(source, "stack"), time = json_get(source, "time");
    if (reader->is_gecko && !json_is_absent(json_get(source, "samples"))) {
        struct table table = OPEN_TABLE(reader, source, "samples", "stack", "time");
        next_row(reader, &table);
        stack = table.cells[0];
        time = table.cells[1];
    }
    return (struct profile_cause){reader->read_stack(reader, stack, "a marker's stack"),
                                  read_whole(json_get(source, "tid"), INT32_MAX),
                                  read_time(reader, time, "the time of a marker's stack")};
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
        if (g_str_equal(key, "type") || g_str_equal(key, cause_key(reader)) ||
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
    struct allocation_row row = {
        time,
        json_number(json_get(payload, "memoryAddress")),
        json_number(json_get(payload, "size")),
        read_cause(reader, payload).stack,
        read_whole(json_get(payload, "threadId"), INT32_MAX),
        json_number(json_get(payload, "count")),
    };
    add_allocation_row(reader, profile_thread_at(reader->profile, thread)->process, &row);
}

enum marker_column {
    NAME,
    START,
    END,
    PHASE,
    CATEGORY,
    DATA
};

static void read_marker(struct firefox_reader *reader, uint32_t thread, const struct json *cells)
{
    struct json payload = cells[DATA];
    uint32_t category = read_category(reader, cells[CATEGORY], "a marker's category");
    struct profile_marker marker = {
        .name = read_string_index(reader, cells[NAME], "a marker's name"),
        .start = read_time(reader, cells[START], "a marker's start"),
        .end = read_time(reader, cells[END], "a marker's end"),
        .phase = read_index(reader, cells[PHASE], PHASE_CLOSE + 1, "a marker's phase"),
        .category = category == PROFILE_NONE ? CATEGORY_OTHER : category,
        .schema = PROFILE_NONE,
    };
    bool needs_end = marker.phase == PHASE_INTERVAL || marker.phase == PHASE_CLOSE;
    if ((marker.phase != PHASE_CLOSE && isnan(marker.start)) || (needs_end && isnan(marker.end)))
        reader_fail(reader, "the marker '%.80s' lacks a time that its phase needs", marker.name);

    struct profile_value values[UINT8_MAX];
    size_t count = 0;
    const char *type = json_string(json_get(payload, "type"));
    if (g_strcmp0(type, PRIVATE_SCHEMA) == 0) {
        struct private_text text = {thread, marker.name, json_string(json_get(payload, "of")),
                                    read_whole(json_get(payload, "index"), UINT32_MAX),
                                    json_string(json_get(payload, "text"))};
        if (is_private_object(&text))
            g_hash_table_insert(reader->private_objects, GUINT_TO_POINTER(text.index),
                                (char *)text.text);
        private_text_restore(reader, &text);
        return;
    }
    if (type &&
        (is_for_viewer_only(type) || read_file_marker(reader, thread, &marker, type, payload)))
        return;
    if (reader->is_ours && g_strcmp0(type, WAIT_SCHEMA) == 0) {
        read_wait_marker(reader, thread, &marker, payload);
        return;
    }
    if (reader->is_ours && g_strcmp0(type, ALLOCATION_TYPE) == 0) {
        read_allocation(reader, thread, marker.start, payload);
        return;
    }
    if (type && (reader->is_ours || !has_unkept_payload(type))) {
        marker.schema =
            profile_add_schema(reader->profile, type, NULL, DISPLAY_CHART | DISPLAY_TABLE, NULL, 0);
        count = read_values(reader, payload, marker.schema, values);
    }
    struct profile_cause cause = read_cause(reader, payload);

    /* Payloads are read even when not kept, so that every command refuses the same files. */
    bool keeps_payload = reader->detail == LOAD_EVERYTHING;
    for (size_t i = 0; keeps_payload && i < count; i++) {
        if (values[i].type == VALUE_STRING)
            read_value_clues(reader, payload, type, &values[i]);
    }
    if (!reader->error) {
        profile_add_marker(reader->profile, thread, marker,
                           keeps_payload && cause.stack != PROFILE_NONE ? &cause : NULL, values,
                           keeps_payload ? count : 0);
    }
}

/* Firefox writes many intervals as two halves, which pair by name, the last opened first. */
static void join_halves(Column *markers)
{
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

void read_markers(struct firefox_reader *reader, struct json entry, uint32_t thread)
{
    struct table table = OPEN_TABLE(reader, entry, "markers", "name", "startTime", "endTime",
                                    "phase", "category", "data");
    while (next_row(reader, &table))
        read_marker(reader, thread, table.cells);
    if (!reader->is_ours)
        join_halves(profile_thread_at(reader->profile, thread)->markers);
}

void read_counter(struct firefox_reader *reader, struct json entry, uint32_t process)
{
    struct profile *profile = reader->profile;
    uint32_t index = profile_add_counter(profile, process, read_text(reader, entry, "name") ?: "");
    struct profile_counter *counter = profile_counter_at(profile, index);
    struct json display = json_get(entry, reader->is_gecko ? "setae" : "display");
    bool is_memory = g_strcmp0(read_text(reader, entry, "category"), "Memory") == 0;
    counter->description = read_text(reader, entry, "description");
    counter->color = read_text(reader, reader->is_gecko ? entry : display, "color");
    counter->unit =
        read_text(reader, display, "unit") ?: profile_intern(profile, is_memory ? "bytes" : "");

    double nanoseconds = 0;
    struct profile_point point = {0};
    struct table table = OPEN_TABLE(reader, entry, "samples", "count", "time", "timeDeltas");
    while (next_row(reader, &table)) {
        point.time = next_time(reader, table.cells[1], table.cells[2], &nanoseconds);
        point.level += json_number(table.cells[0]);
        if (isnan(point.time) || !isfinite(point.level))
            reader_fail(reader, "a counter has a row without a time or a count");
        const struct profile_point *last = column_last(counter->points);
        counter->points->len -= last && last->time == point.time;
        column_append(counter->points, &point);
    }
}
