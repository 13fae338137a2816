#include "read/formats/firefox/read_meta.h"

#include "read/formats/firefox/clues.h"
#include "read/profile/wait_markers.h"

#define MOST_FIELDS 255

static void read_categories(struct firefox_reader *reader, struct json meta)
{
    struct json category;
    JSON_FOR_EACH(category, json_get(meta, "categories")) {
        const char *name = json_string(json_get(category, "name"));
        uint32_t index = profile_add_category(reader->profile, name ? name : "Other",
                                              json_string(json_get(category, "color")));
        if (index > UINT16_MAX)
            reader_fail(reader, "it has more than the limit of %d categories", UINT16_MAX);
        g_array_append_val(reader->categories, index);
    }
}

static struct profile_field read_field(struct json field, struct json graphs)
{
    struct profile_field entry = {
        .key = json_string(json_get(field, "key")),
        .label = json_string(json_get(field, "label")),
        .format = json_string(json_get(field, "format")),
        .is_hidden = json_is_true(json_get(field, "hidden")),
    };
    struct json graph;
    JSON_FOR_EACH(graph, graphs) {
        if (g_strcmp0(json_string(json_get(graph, "key")), entry.key) == 0) {
            entry.graph = json_string(json_get(graph, "type"));
            entry.graph_color = json_string(json_get(graph, "color"));
        }
    }
    return entry;
}

static unsigned read_display(struct json places)
{
    unsigned display = 0;
    struct json place;
    JSON_FOR_EACH(place, places) {
        for (int bit = 0; bit < MARKER_DISPLAY_COUNT; bit++)
            display |= (g_strcmp0(json_string(place), marker_display_names[bit]) == 0) << bit;
    }
    return display;
}

void read_schemas(struct firefox_reader *reader, struct json meta)
{
    struct json schema, field;
    JSON_FOR_EACH(schema, json_get(meta, "markerSchema")) {
        struct profile_field fields[MOST_FIELDS];
        size_t count = 0;
        struct json list = json_get(schema, "fields");
        JSON_FOR_EACH(field, json_is_absent(list) ? json_get(schema, "data") : list) {
            const char *key = json_string(json_get(field, "key"));
            if (count < MOST_FIELDS && key && !is_for_viewer_only(key))
                fields[count++] = read_field(field, json_get(schema, "graphs"));
        }
        const char *name = json_string(json_get(schema, "name"));
        if (name && !is_added_schema(name) && !g_str_equal(name, WAIT_SCHEMA)) {
            profile_add_schema(reader->profile, name, json_string(json_get(schema, "tableLabel")),
                               read_display(json_get(schema, "display")), fields, count);
        }
    }
}

void read_pauses(struct firefox_reader *reader, struct json ranges)
{
    struct json range;
    JSON_FOR_EACH(range, ranges) {
        struct profile_range pause = {read_time(reader, json_get(range, "startTime"), "a pause"),
                                      read_time(reader, json_get(range, "endTime"), "a pause")};
        g_array_append_val(reader->profile->pauses, pause);
    }
}

uint32_t find_process(struct firefox_reader *reader, struct json pid)
{
    g_autofree char *numeral = g_strdup_printf("%d", (int)read_whole(pid, INT32_MAX));
    const char *id = profile_intern(reader->profile, json_string(pid) ? json_string(pid) : numeral);
    uint32_t index = GPOINTER_TO_UINT(g_hash_table_lookup(reader->processes, id)) - 1;
    if (index == PROFILE_NONE) {
        index = profile_add_process(reader->profile, read_whole(pid, INT32_MAX));
        profile_process_at(reader->profile, index)->id = id;
        g_hash_table_insert(reader->processes, (char *)id, GUINT_TO_POINTER(index + 1));
    }
    return index;
}

static double read_figure(struct firefox_reader *reader, struct json object, const char *key)
{
    return read_duration(reader, json_get(object, key), key);
}

static void read_own_process(struct firefox_reader *reader, struct json entry)
{
    uint32_t index = find_process(reader, json_get(entry, "id"));
    struct profile_process *process = profile_process_at(reader->profile, index);
    process->parent_pid = read_whole(json_get(entry, "ppid"), INT32_MAX);
    process->command = read_text(reader, entry, "command");
    process->start = read_figure(reader, entry, "start");
    process->nice = read_figure(reader, entry, "nice");
    process->exit_code = read_figure(reader, entry, "exitCode");
    process->exit_signal = read_figure(reader, entry, "exitSignal");
    process->host = read_text(reader, entry, "host");
    process->rank = read_figure(reader, entry, "rank");
    process->peak_memory = json_number(json_get(entry, "peakMemory"));
    process->unexplained_memory = json_number(json_get(entry, "unexplainedMemory"));
    process->allocation_interval = read_figure(reader, entry, "allocationInterval");
    process->unseen_heap = read_text(reader, entry, "unseenHeap");
}

static const char *text_or_empty(struct json object, const char *key)
{
    const char *text = json_string(json_get(object, key));
    return text ? text : "";
}

void read_findings_and_facts(struct firefox_reader *reader, struct json own)
{
    struct profile *profile = reader->profile;
    struct json entry;
    read_findings(reader, json_get(own, "findings"));
    JSON_FOR_EACH(entry, json_get(own, "facts")) {
        profile_add_fact(profile, text_or_empty(entry, "section"), text_or_empty(entry, "label"),
                         "%s", text_or_empty(entry, "value"));
    }
}

static void read_own_processes(struct firefox_reader *reader, struct json list, struct json threads)
{
    g_autoptr(GHashTable) present = g_hash_table_new(g_str_hash, g_str_equal);
    struct json entry;
    JSON_FOR_EACH(entry, threads)
        g_hash_table_add(present, (char *)text_or_empty(entry, "pid"));
    JSON_FOR_EACH(entry, list) {
        if (!threads.at || g_hash_table_contains(present, "") ||
            g_hash_table_contains(present, text_or_empty(entry, "id")))
            read_own_process(reader, entry);
        else if (!reader->profile->processes->len)
            reader->is_one_command = false;
    }
}

static void read_own_meta(struct firefox_reader *reader, struct json own, struct json threads)
{
    struct profile *profile = reader->profile;
    double version = json_number(require(reader, own, "version", JSON_NUMBER));
    if (version > PROFILE_FORMAT_VERSION)
        reader_fail(reader, "a newer Setae wrote it (format version %g; this one reads up to %d)",
                    version, PROFILE_FORMAT_VERSION);
    profile->meta.format_version = read_whole(json_get(own, "version"), PROFILE_FORMAT_VERSION);
    reader->is_one_command = json_is_true(json_get(own, "isOneCommand"));
    profile->meta.has_states = json_is_true(json_get(own, "hasStates"));
    profile->meta.is_path_fixed = json_is_true(json_get(own, "isPathFixed"));
    profile->meta.is_by_root = json_is_true(json_get(own, "isByRoot"));
    profile->meta.is_timer_chosen = json_is_true(json_get(own, "isTimerChosen"));
    profile->meta.engine = read_text(reader, own, "engine");
    profile->meta.host = read_text(reader, own, "host");
    profile->meta.rank = read_figure(reader, own, "rank");
    profile->meta.usable_cpus = read_figure(reader, own, "usableCPUs");
    profile->meta.segment = read_figure(reader, own, "segment");
    profile->meta.dropped_records = read_figure(reader, own, "droppedRecords");
    profile->meta.sample_period = read_figure(reader, own, "samplePeriod");
    profile->meta.dropped_markers = read_figure(reader, own, "droppedMarkers");

    read_own_processes(reader, json_get(own, "processes"), threads);
    read_findings_and_facts(reader, own);
    double recorded = read_figure(reader, own, "recordedInterval");
    if (!isnan(recorded))
        profile_add_fact(profile, "Gecko format", "Interval",
                         "widened from %g ms to %g ms to limit the rows", recorded,
                         profile->meta.interval);
}

void read_meta(struct firefox_reader *reader, struct json meta, struct json threads)
{
    struct profile_meta *to = &reader->profile->meta;
    to->has_states = false;
    to->interval =
        read_duration(reader, require(reader, meta, "interval", JSON_NUMBER), "interval");
    if (to->interval < 1e-6)
        reader_fail(reader, "the sampling interval of %g ms is out of range", to->interval);
    to->start_time = read_figure(reader, meta, "startTime");
    to->start = read_figure(reader, meta, "profilingStartTime");
    to->end = read_figure(reader, meta, "profilingEndTime");
    to->product = read_text(reader, meta, "product");
    to->command = read_text(reader, meta, "arguments");
    to->os = read_text(reader, meta, "oscpu");
    to->cpu_name = read_text(reader, meta, "CPUName");
    to->physical_cpus = read_figure(reader, meta, "physicalCPUs");
    to->logical_cpus = read_figure(reader, meta, "logicalCPUs");

    /* Windows counts cycles, which cannot be turned into time. */
    const char *unit = text_or_empty(json_get(meta, "sampleUnits"), "threadCPUDelta");
    reader->cpu_unit = g_str_equal(unit, "ns") ? 1e-6 : g_str_equal(unit, "µs") ? 1e-3 : NAN;

    read_categories(reader, meta);
    read_schemas(reader, meta);
    reader->is_ours = !json_is_absent(json_get(meta, "setae"));
    if (reader->is_ours)
        read_own_meta(reader, json_get(meta, "setae"), threads);
}
