#include "read/formats/firefox/writer.h"

#include "read/formats/firefox/clues.h"
#include "read/formats/firefox/file_markers.h"
#include "read/formats/firefox/private_text.h"
#include "read/formats/firefox/write_wakes.h"
#include "read/profile/wait_markers.h"
#include "read/profile/wording.h"

struct firefox_writer firefox_writer_create(const struct profile *profile,
                                            const struct save_options *options,
                                            struct output *output)
{
    struct firefox_writer writer = {
        .profile = profile,
        .options = options,
        .json = json_writer_create(output),
        .strings = numbering_create(),
        .private_fields = private_fields_of(profile),
        .links = wake_links_of(profile),
        .texts = g_string_chunk_new(4096),
        .interval = profile->meta.interval > 0 ? profile->meta.interval : 1,
    };
    writer.private_texts = private_texts_of(profile, writer.texts);
    writer.row_count = writer.private_texts->len;
    FOR_EACH(const struct profile_thread, thread, profile->threads)
        writer.row_count += thread->samples->len + thread->markers->len;
    FOR_EACH(const struct profile_counter, counter, profile->counters)
        writer.row_count += counter->points->len;
    return writer;
}

void firefox_writer_clear(struct firefox_writer *writer)
{
    yajl_gen_free(writer->json);
    numbering_clear(&writer->strings);
    g_array_unref(writer->private_texts);
    g_hash_table_unref(writer->private_fields);
    g_array_unref(writer->links);
    g_string_chunk_free(writer->texts);
}

void firefox_writer_advance(struct firefox_writer *writer, size_t rows)
{
    size_t total = MAX(writer->row_count, 1), percent_before = writer->rows_done * 100 / total;
    writer->rows_done = MIN(writer->rows_done + rows, total);
    if (writer->rows_done * 100 / total == percent_before)
        return;
    scratch_rest();
    if (writer->options->progress)
        writer->options->progress(writer->options->context, (double)writer->rows_done / total);
}

static void write_schema_fields(struct firefox_writer *writer, const GArray *fields)
{
    yajl_gen json = writer->json;
    bool has_graphs = false;
    TABLE(writer->options->format == FORMAT_GECKO ? "data" : "fields", struct profile_field, field,
          fields) {
        json_put_string(json, "key", field->key);
        json_put_string(json, "label", field->label);
        json_put_string(json, "format",
                        g_hash_table_contains(writer->private_fields, field) ? PRIVATE_FORMAT
                                                                             : field->format);
        if (field->is_hidden)
            json_put_bool(json, "hidden", true);
        has_graphs |= field->graph != NULL;
    }
    if (!has_graphs)
        return;
    TABLE_WHERE("graphs", struct profile_field, field, fields, field->graph) {
        json_put_string(json, "key", field->key);
        json_put_string(json, "type", field->graph);
        json_put_known_string(json, "color", field->graph_color);
    }
}

static void write_schema(struct firefox_writer *writer, const struct profile_schema *schema)
{
    yajl_gen json = writer->json;
    json_begin_object(json, NULL);
    json_put_string(json, "name", schema->name);
    json_put_known_string(json, "chartLabel", schema->label);
    json_put_known_string(json, "tableLabel", schema->label);
    ARRAY("display")
        for (int bit = 0; bit < MARKER_DISPLAY_COUNT; bit++) {
            if (schema->display & 1U << bit)
                json_put_string(json, NULL, marker_display_names[bit]);
        }
    write_schema_fields(writer, schema->fields);
    json_end_object(json);
}

static void write_fixed_schema(struct firefox_writer *writer, const struct fixed_schema *schema)
{
    g_autoptr(GArray) fields = array_of(struct profile_field);
    for (size_t i = 0; i < G_N_ELEMENTS(schema->fields) && schema->fields[i].key; i++)
        g_array_append_vals(fields, &schema->fields[i], 1);
    write_schema(writer,
                 &(struct profile_schema){schema->name, schema->label, schema->display, fields});
}

void write_schemas(struct firefox_writer *writer)
{
    static const struct fixed_schema private_schema = {
        PRIVATE_SCHEMA, "{marker.data.text}", DISPLAY_TABLE, {{"text", "Text", PRIVATE_FORMAT}}};
    const struct fixed_schema *added[] = {&wait_schema,    &wake_schema,       &leg_schema,
                                          &private_schema, &file_total_schema, &kernel_io_schema};
    json_begin_array(writer->json, "markerSchema");
    FOR_EACH(const struct profile_schema, schema, writer->profile->schemas)
        write_schema(writer, schema);
    for (size_t i = 0; i < G_N_ELEMENTS(added); i++)
        write_fixed_schema(writer, added[i]);
    json_end_array(writer->json);
}

void write_pauses(struct firefox_writer *writer)
{
    yajl_gen json = writer->json;
    TABLE("pausedRanges", struct profile_range, pause, writer->profile->pauses) {
        json_put_number(json, "startTime", to_nanosecond(pause->start));
        json_put_number(json, "endTime", to_nanosecond(pause->end));
        json_put_string(json, "reason", "profiler-paused");
    }
}

void write_thread_identity(struct firefox_writer *writer, const struct profile_thread *thread,
                           const char *main_name)
{
    yajl_gen json = writer->json;
    const struct profile_process *process = profile_process_at(writer->profile, thread->process);
    const char *name = thread->is_main && main_name ? main_name : thread->name;
    json_put_string(json, "name", name ? name : "");
    json_put_string(json, "processName", process->name ? process->name : "");
    json_put_string(json, "processType", process->type ? process->type : "default");
    json_put_number(json, "tid", thread->tid);
    json_put_number(json, "registerTime", isnan(thread->start) ? 0 : to_nanosecond(thread->start));
    json_put_number(json, "unregisterTime", to_nanosecond(thread->end));
}

static struct wake_writer wake_writer_of(struct firefox_writer *writer)
{
    return (struct wake_writer){writer->json,  writer->profile,  writer->thread,
                                writer->links, &writer->strings, writer->texts};
}

struct marker_parts markers_to_write(struct firefox_writer *writer,
                                     const struct profile_thread *thread)
{
    const GArray *texts = writer->private_texts;
    uint32_t index = thread - profile_thread_at(writer->profile, 0);
    size_t first = find_first_of_thread(texts, index), end = find_first_of_thread(texts, index + 1);
    Column *before = column_of(struct profile_marker), *after = column_of(struct profile_marker);
    for (size_t i = first; i < end; i++) {
        struct profile_marker marker = {
            .name = g_array_index(texts, struct private_text, i).name,
            .start = fmax(fmax(thread->start, writer->profile->meta.start), 0),
            .schema = PRIVATE_MARKER,
            .cause = PROFILE_NONE,
            .first_value = i};
        column_append(before, &marker);
    }
    writer->thread = thread;
    add_wake_markers(wake_writer_of(writer), after);
    add_file_markers(writer->profile, thread, after);
    return (struct marker_parts){{before, thread->markers, after}};
}

void marker_parts_clear(struct marker_parts *parts)
{
    column_destroy(parts->lists[0]);
    column_destroy(parts->lists[2]);
}

static void write_private_text(yajl_gen json, const struct private_text *text)
{
    json_put_string(json, "type", PRIVATE_SCHEMA);
    json_put_string(json, "of", text->of);
    if (text->index)
        json_put_number(json, "index", text->index);
    json_put_string(json, "text", text->text);
}

void write_marker_values(struct firefox_writer *writer, const struct profile_marker *marker)
{
    yajl_gen json = writer->json;
    if (marker->schema == PRIVATE_MARKER)
        write_private_text(
            json, &g_array_index(writer->private_texts, struct private_text, marker->first_value));
    write_wake_values(wake_writer_of(writer), marker);
    write_file_values(json, writer->profile, writer->thread, marker);
    if (marker->schema >= writer->profile->schemas->len)
        return;
    const struct profile_schema *schema = profile_schema_at(writer->profile, marker->schema);
    json_put_string(json, "type", schema->name);
    write_marker_clues(json, writer->profile, marker);
    FOR_EACH_VALUE(value, writer->profile, marker) {
        if (value->type == VALUE_BOOLEAN) {
            json_put_bool(json, value->key, value->boolean);
        } else if (value->type == VALUE_CLUES) {
            g_autofree char *text = clues_text(writer->profile, value->clues);
            json_put_string(json, value->key, text);
        } else if (value->type == VALUE_NUMBER && g_str_equal(value->key, "otherPid")) {
            /* Like every pid in the viewer, it is a string. */
            char pid[G_ASCII_DTOSTR_BUF_SIZE];
            json_put_string(json, value->key, g_ascii_dtostr(pid, sizeof pid, value->number));
        } else if (value->type == VALUE_NUMBER) {
            json_put_known_number(json, value->key, value->number);
        } else if (is_string_index_field(schema, value->key)) {
            json_put_number(json, value->key, number_of(&writer->strings, value->string));
        } else {
            json_put_string(json, value->key, value->string);
        }
    }
}

struct profile_range marker_written_times(const struct profile_marker *marker)
{
    bool has_end = marker->phase == PHASE_INTERVAL || marker->phase == PHASE_CLOSE;
    struct profile_range times = {marker->phase == PHASE_CLOSE ? NAN : to_nanosecond(marker->start),
                                  has_end ? to_nanosecond(marker->end) : NAN};
    /* The viewer takes this end for a missing one, and rejects the file. */
    if (marker->phase == PHASE_CLOSE && times.end == 0)
        times.end = 1e-6;
    return times;
}
