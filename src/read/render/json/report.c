/* docs/reading.md describes every key. A figure that the file cannot give is null. */
#include "read/render/report.h"
#include "read/answer/gaps.h"
#include "read/answer/hotspots.h"
#include "read/answer/markers.h"
#include "read/answer/parallelism.h"
#include "read/answer/path_steps.h"
#include "read/answer/ranks.h"
#include "read/answer/stalls.h"
#include "read/formats/json_writer.h"
#include "read/profile/call_tree.h"
#include "read/profile/labels.h"
#include "read/profile/totals.h"
#include "read/profile/wording.h"
#include "read/render/text/files.h"
#include "read/render/text/memory.h"

static void put_id(yajl_gen json, const char *key, int32_t id)
{
    json_put_number(json, key, id ? (double)id : NAN);
}

static void put_function_name(yajl_gen json, const char *key, const struct profile *profile,
                              uint32_t function)
{
    json_put_string(json, key,
                    function == PROFILE_NONE ? NULL : profile_function_at(profile, function)->name);
}

static void write_thread(yajl_gen json, const struct profile *profile,
                         const struct profile_thread *thread)
{
    bool has_states = profile->meta.has_states;
    struct state_times times = {0};
    state_times_add_thread(&times, profile, thread);
    json_begin_object(json, NULL);
    json_put_number(json, "tid", thread->tid);
    json_put_string(json, "name", thread->name);
    json_put_time(json, "lifetime_ms", profile_lifetime(profile, thread->start, thread->end));
    json_put_time(json, "recorded_ms", times.total);
    for (int state = 0; state < STATE_COUNT; state++) {
        g_autofree char *key = g_strconcat(thread_state_name(state), "_ms", NULL);
        json_put_time(json, key, has_states ? times.in[state] : NAN);
    }
    json_put_time(json, "cpu_ms", has_states ? times.in[STATE_RUNNING] : thread_cpu_time(thread));
    json_put_number(json, "samples", has_states ? NAN : (double)thread->samples->len);
    json_end_object(json);
}

static void write_processes(yajl_gen json, const struct profile *profile)
{
    GSList **threads = profile_threads_by_process(profile);
    g_autoptr(GArray) labels = process_labels(profile);
    json_begin_array(json, "processes");
    for (uint32_t i = 0; i < profile->processes->len; i++) {
        const struct profile_process *process = profile_process_at(profile, i);
        json_begin_object(json, NULL);
        json_put_number(json, "pid", process->pid);
        json_put_string(json, "id", process->id);
        put_id(json, "ppid", process->parent_pid);
        json_put_string(json, "name", process->name);
        json_put_string(json, "label", label_at(labels, i)->text);
        json_put_string(json, "command", process->command);
        json_put_number(json, "nice", process->nice);
        json_put_time(json, "start_ms", process->start - profile->meta.start);
        json_put_time(json, "lifetime_ms", profile_lifetime(profile, process->start, process->end));
        json_put_number(json, "peak_rss_bytes", process->peak_memory);
        json_put_number(json, "exit_code", process->exit_code);
        json_put_number(json, "exit_signal", process->exit_signal);
        json_put_string(json, "host", process->host ? process->host : profile->meta.host);
        json_put_number(json, "rank", isnan(process->rank) ? profile->meta.rank : process->rank);
        json_begin_array(json, "threads");
        for (const GSList *link = threads[i]; link; link = link->next)
            write_thread(json, profile, link->data);
        json_end_array(json);
        json_end_object(json);
    }
    json_end_array(json);
    profile_free_thread_lists(profile, threads);
}

static void write_libraries(yajl_gen json, const struct profile *profile, const GArray *functions)
{
    g_autoptr(GArray) libraries = hotspots_by_library(profile, functions);
    json_begin_array(json, "libraries");
    FOR_EACH(const struct library_time, library, libraries) {
        json_begin_object(json, NULL);
        json_put_string(json, "name", library->name);
        json_put_time(json, "running_self_ms", profile->meta.has_states ? library->running : NAN);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_functions(yajl_gen json, const struct profile *profile, const double *weights)
{
    g_autoptr(GArray) functions = hotspots_by_function(profile, weights);
    hotspots_sort(functions, offsetof(struct function_times, wall.self));
    double known = profile->meta.has_states ? 1 : NAN;
    json_begin_array(json, "functions");
    FOR_EACH(const struct function_times, times, functions) {
        json_begin_object(json, NULL);
        put_function_name(json, "name", profile, times->function);
        json_put_string(json, "library", profile_library_name(profile, times->function));
        json_put_string(json, "file", profile_function_at(profile, times->function)->file);
        json_put_time(json, "self_ms", times->wall.self);
        json_put_time(json, "total_ms", times->wall.total);
        json_put_time(json, "running_self_ms", known * times->running.self);
        json_put_time(json, "running_total_ms", known * times->running.total);
        json_put_time(json, "waiting_self_ms", known * times->waiting.self);
        json_put_time(json, "waiting_total_ms", known * times->waiting.total);
        json_end_object(json);
    }
    json_end_array(json);
    write_libraries(json, profile, functions);
}

static void write_waits(yajl_gen json, const struct profile *profile, const double *weights)
{
    g_autoptr(GArray) sites = hotspots_by_wait(profile, weights);
    json_begin_array(json, "waits");
    FOR_EACH(const struct wait_site, site, sites) {
        json_begin_object(json, NULL);
        json_put_string(json, "state", profile_state_name(profile, site->state));
        put_function_name(json, "caller", profile, site->caller);
        put_function_name(json, "call", profile, site->call);
        json_put_time(json, "ms", site->time);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_stalls(yajl_gen json, const struct waiting *waiting)
{
    const struct profile *profile = waiting->profile;
    g_autoptr(GArray) stalls = find_stalls(waiting);
    json_begin_array(json, "stalls");
    FOR_EACH(const struct stall, stall, stalls) {
        json_begin_object(json, NULL);
        json_put_number(json, "pid", profile_process_at(profile, stall->thread->process)->pid);
        json_put_number(json, "tid", stall->thread->tid);
        json_put_time(json, "start_ms", stall->start - profile->meta.start);
        json_put_time(json, "ms", stall->length);
        json_put_string(json, "state", thread_state_name(stall->state));
        put_function_name(json, "function", profile, stall->function);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_waiting(yajl_gen json, const struct profile *profile)
{
    g_auto(Waiting) waiting = waiting_create(profile);
    json_begin_array(json, "wait_objects");
    FOR_EACH(const struct waited_object, object, waiting.objects) {
        if (!object->name)
            continue;
        json_begin_object(json, NULL);
        json_put_string(json, "kind", wake_kind_name(object->kind));
        json_put_string(json, "name", object->name);
        json_put_time(json, "ms", object->time);
        json_end_object(json);
    }
    json_end_array(json);
    json_put_time(json, "idle_ms", waiting.totals[ROLE_IDLE]);
    json_put_time(json, "waiting_for_children_ms", waiting.totals[ROLE_PARENT]);
    write_stalls(json, &waiting);
}

static void write_parallelism(yajl_gen json, const struct profile *profile)
{
    double cpus[PARALLELISM_BINS];
    measure_parallelism(profile, cpus);
    json_begin_array(json, "busy_cpus");
    for (int bin = 0; bin < PARALLELISM_BINS; bin++)
        json_put_number(json, NULL, rint(cpus[bin] * 1e3) / 1e3);
    json_end_array(json);
}

/* A list with depths, not nested objects: a stack may be deeper than parsers allow. */
static void write_subtree(yajl_gen json, const GArray *tree, uint32_t parent, int depth,
                          double least)
{
    for (uint32_t i = call_node_at(tree, parent)->first_child;
         i != PROFILE_NONE && call_node_at(tree, i)->total >= least;
         i = call_node_at(tree, i)->next_sibling) {
        json_begin_object(json, NULL);
        json_put_number(json, "depth", depth);
        json_put_string(json, "name", call_node_at(tree, i)->name);
        json_put_time(json, "total_ms", call_node_at(tree, i)->total);
        json_end_object(json);
        write_subtree(json, tree, i, depth + 1, least);
    }
}

static void write_trees(yajl_gen json, const struct profile *profile, const double *weights,
                        double least_share)
{
    double least = profile_whole_weight(profile, weights) * least_share;
    GArray *tree = call_tree_create_pruned(profile, least);
    json_begin_array(json, "call_tree");
    write_subtree(json, tree, CALL_TREE_ROOT, 0, least);
    json_end_array(json);
    g_array_unref(tree);

    tree = call_tree_create_inverted(profile, weights, least);
    json_begin_array(json, "inverted_call_tree");
    write_subtree(json, tree, CALL_TREE_ROOT, 0, least);
    json_end_array(json);
    g_array_unref(tree);
}

static void write_findings(yajl_gen json, const struct profile *profile)
{
    json_begin_array(json, "findings");
    FOR_EACH(const struct profile_finding, finding, profile->findings) {
        json_begin_object(json, NULL);
        g_autofree char *text = finding_text(profile, finding);
        json_put_string(json, "kind", finding_kind_name(finding->kind));
        put_id(json, "pid", finding->pid);
        put_id(json, "tid", finding->tid);
        json_put_time(json, "ms", finding->ms);
        json_put_string(json, "text", text);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_markers(yajl_gen json, const struct profile *profile)
{
    g_autoptr(GArray) markers = marker_statistics(profile);
    json_begin_array(json, "markers");
    FOR_EACH(const struct marker_statistics, row, markers) {
        json_begin_object(json, NULL);
        json_put_string(json, "name", row->name);
        json_put_number(json, "count", row->count);
        json_put_time(json, "total_ms", row->total);
        json_put_time(json, "median_ms", row->median);
        json_put_time(json, "p90_ms", row->p90);
        json_put_time(json, "p99_ms", row->p99);
        json_put_time(json, "max_ms", row->longest);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_gaps(yajl_gen json, const struct profile *profile)
{
    g_autoptr(GArray) gaps = sample_gaps(profile);
    json_begin_array(json, "gaps");
    FOR_EACH(const struct sample_gap, gap, gaps) {
        json_begin_object(json, NULL);
        json_put_number(json, "pid", profile_process_at(profile, gap->thread->process)->pid);
        json_put_number(json, "tid", gap->thread->tid);
        json_put_time(json, "start_ms", gap->start - profile->meta.start);
        json_put_time(json, "ms", gap->length);
        json_put_time(json, "cpu_ms", gap->cpu);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_ranks(yajl_gen json, const struct profile *profile)
{
    g_autoptr(GArray) ranks = rank_times(profile);
    json_begin_array(json, "ranks");
    FOR_EACH(const struct rank_times, rank, ranks) {
        json_begin_object(json, NULL);
        json_put_number(json, "rank", rank->rank);
        json_put_string(json, "host", rank->host);
        json_put_time(json, "wall_ms", rank->life.end - rank->life.start);
        json_put_time(json, "cpu_ms", rank->cpu);
        json_put_time(json, "in_mpi_ms", rank->in_mpi);
        json_put_time(json, "outside_mpi_ms", rank->outside_mpi);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_quality(yajl_gen json, const char *key, const struct stack_quality *quality)
{
    json_begin_object(json, key);
    json_put_time(json, "whole_ms", quality->whole);
    json_put_time(json, "truncated_ms", quality->truncated);
    json_put_time(json, "no_stack_ms", quality->missing);
    json_end_object(json);
}

static void write_coverage(yajl_gen json, const struct profile *profile, const double *weights)
{
    if (!profile->meta.has_states) {
        json_put_null(json, "coverage");
        return;
    }
    struct coverage coverage = profile_coverage(profile, weights);
    json_begin_object(json, "coverage");
    write_quality(json, "running", &coverage.running);
    write_quality(json, "waiting", &coverage.waiting);
    json_put_number(json, "dropped_records", profile->meta.dropped_records);
    json_put_number(json, "dropped_markers", profile->meta.dropped_markers);
    json_end_object(json);
}

void report_write_json(const struct profile *profile, const struct report_options *options,
                       struct output *output)
{
    g_auto(yajl_gen) json = json_writer_create_indented(output);
    g_autofree double *weights = profile_stack_weights(profile);
    json_begin_object(json, NULL);
    json_put_number(json, "schema", REPORT_SCHEMA_VERSION);
    json_put_time(json, "duration_ms", profile_lifetime(profile, NAN, NAN));
    json_put_number(json, "interval_ms", profile->meta.interval);
    json_put_string(json, "engine", profile->meta.engine);
    json_put_string(json, "command", profile->meta.command);
    write_path_json(json, profile);
    write_findings(json, profile);
    write_processes(json, profile);
    write_functions(json, profile, weights);
    write_waits(json, profile, weights);
    write_waiting(json, profile);
    write_parallelism(json, profile);
    write_trees(json, profile, weights, options->least_share);
    write_files(json, profile);
    write_memory(json, profile);
    write_markers(json, profile);
    write_gaps(json, profile);
    write_ranks(json, profile);
    write_coverage(json, profile, weights);
    json_end_object(json);
}
