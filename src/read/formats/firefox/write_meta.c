/* The meta block: the viewer's own keys, its information panel, and meta.setae for the rest. */
#include "read/formats/firefox/clues.h"
#include "read/formats/firefox/private_text.h"
#include "read/formats/firefox/writer.h"
#include "read/profile/totals.h"
#include "read/profile/wording.h"

static void write_categories(yajl_gen json, const struct profile *profile)
{
    TABLE("categories", struct profile_category, category, profile->categories) {
        json_put_string(json, "name", category->name);
        json_put_string(json, "color", category->color);
        json_put_literal(json, "subcategories", "[\"Other\",\"Estimated\"]");
    }
}

void write_common_meta(struct firefox_writer *writer)
{
    yajl_gen json = writer->json;
    const struct profile_meta *meta = &writer->profile->meta;
    json_put_number(json, "version", GECKO_VERSION);
    json_put_number(json, "interval", writer->interval);
    json_put_number(json, "startTime", isnan(meta->start_time) ? 0 : meta->start_time);
    json_put_known_number(json, "profilingStartTime",
                          floor(to_nanosecond(meta->start * 1e3)) / 1e3);
    json_put_known_number(json, "profilingEndTime", ceil(to_nanosecond(meta->end * 1e3)) / 1e3);
    json_put_string(json, "product", meta->product ? meta->product : "Setae");
    /* For this channel the viewer scrubs an upload unless it is told not to. */
    json_put_string(json, "updateChannel", "release");
    json_put_known_string(json, "oscpu", meta->os);
    json_put_known_string(json, "CPUName", meta->cpu_name);
    json_put_known_number(json, "physicalCPUs", meta->physical_cpus);
    json_put_known_number(json, "logicalCPUs", meta->logical_cpus);
    json_put_number(json, "processType", 0);
    json_put_number(json, "stackwalk", 1);
    json_put_literal(json, "sampleUnits",
                     "{\"time\":\"ms\",\"eventDelay\":\"ms\",\"threadCPUDelta\":\"µs\"}");
    write_categories(json, writer->profile);
    write_schemas(writer);
}

static void write_processes(yajl_gen json, const struct profile *profile)
{
    TABLE("processes", struct profile_process, process, profile->processes) {
        json_put_string(json, "id", process->id);
        if (process->parent_pid)
            json_put_number(json, "ppid", process->parent_pid);
        json_put_known_number(json, "start", to_nanosecond(process->start));
        json_put_known_number(json, "nice", process->nice);
        json_put_known_number(json, "exitCode", process->exit_code);
        json_put_known_number(json, "exitSignal", process->exit_signal);
        json_put_known_number(json, "rank", process->rank);
        json_put_known_number(json, "peakMemory", process->peak_memory);
        json_put_known_number(json, "unexplainedMemory", process->unexplained_memory);
        json_put_known_number(json, "allocationInterval", process->allocation_interval);
        json_put_known_string(json, "unseenHeap", process->unseen_heap);
    }
}

void write_findings_and_facts(yajl_gen json, const struct profile *profile)
{
    write_findings(json, profile);
    TABLE("facts", struct profile_fact, fact, profile->facts) {
        json_put_string(json, "section", fact->section);
        put_public_part(json, "label", fact->label);
        put_public_part(json, "value", fact->value);
    }
}

void write_setae_meta(struct firefox_writer *writer)
{
    yajl_gen json = writer->json;
    const struct profile_meta *meta = &writer->profile->meta;
    json_begin_object(json, "setae");
    json_put_number(json, "version", PROFILE_FORMAT_VERSION);
    json_put_bool(json, "hasStates", meta->has_states);
    json_put_known_string(json, "engine", meta->engine);
    json_put_bool(json, "isOneCommand", has_command_of_first_process(writer->profile));
    if (meta->is_by_root)
        json_put_bool(json, "isByRoot", true);
    if (meta->is_timer_chosen)
        json_put_bool(json, "isTimerChosen", true);
    if (meta->is_path_fixed)
        json_put_bool(json, "isPathFixed", true);
    json_put_known_number(json, "rank", meta->rank);
    json_put_known_number(json, "usableCPUs", meta->usable_cpus);
    json_put_known_number(json, "segment", meta->segment);
    json_put_known_number(json, "droppedRecords", meta->dropped_records);
    json_put_known_number(json, "droppedMarkers", meta->dropped_markers);
    json_put_known_number(json, "samplePeriod", meta->sample_period);
    if (writer->interval > meta->interval)
        json_put_number(json, "recordedInterval", meta->interval);
    write_processes(json, writer->profile);
    write_findings_and_facts(json, writer->profile);
    json_end_object(json);
}

static void begin_section(yajl_gen json, const char *label)
{
    json_begin_object(json, NULL);
    json_put_string(json, "label", label);
    json_begin_array(json, "entries");
}

static void end_section(yajl_gen json)
{
    json_end_array(json);
    json_end_object(json);
}

static void write_entry(yajl_gen json, const char *label, const char *value)
{
    if (!value)
        return;
    json_begin_object(json, NULL);
    put_public_part(json, "label", label);
    json_put_string(json, "format", "string");
    put_public_part(json, "value", value);
    json_end_object(json);
}

static void write_count_entry(yajl_gen json, const char *label, double count)
{
    g_autofree char *text = isnan(count) ? NULL : g_strdup_printf("%.0f", count);
    write_entry(json, label, text);
}

static void write_own_section(yajl_gen json, const struct profile *profile)
{
    begin_section(json, "Setae");
    write_count_entry(json, "Format version", PROFILE_FORMAT_VERSION);
    write_entry(json, "Engine", profile->meta.engine);
    if (profile->meta.has_states) {
        g_autofree double *weights = profile_stack_weights(profile);
        struct coverage coverage = profile_coverage(profile, weights);
        g_autofree char *running = stack_quality_text(&coverage.running);
        g_autofree char *waiting = stack_quality_text(&coverage.waiting);
        write_entry(json, "Coverage of running time", running);
        write_entry(json, "Coverage of waiting time", waiting);
    }
    write_count_entry(json, "Dropped records", profile->meta.dropped_records);
    write_count_entry(json, "Dropped markers", profile->meta.dropped_markers);
    end_section(json);
}

void write_information_panel(struct firefox_writer *writer)
{
    yajl_gen json = writer->json;
    const struct profile *profile = writer->profile;
    json_begin_array(json, "extra");
    if (profile->findings->len) {
        begin_section(json, "Findings");
        FOR_EACH(const struct profile_finding, finding, profile->findings) {
            g_autofree char *text = finding_text(profile, finding);
            write_entry(json, finding_kind_name(finding->kind), text);
        }
        end_section(json);
    }
    write_own_section(json, profile);

    g_auto(Numbering) sections = numbering_create();
    FOR_EACH(const struct profile_fact, fact, profile->facts)
        number_of(&sections, fact->section);
    for (size_t i = 0; i < sections.keys->len; i++) {
        begin_section(json, sections.keys->pdata[i]);
        FOR_EACH(const struct profile_fact, fact, profile->facts) {
            if (fact->section == sections.keys->pdata[i])
                write_entry(json, fact->label, fact->value);
        }
        end_section(json);
    }
    json_end_array(json);
}
