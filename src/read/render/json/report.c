/* docs/reading.md describes every key. A figure that the file cannot give is null. */
#include "read/render/report.h"

#include "read/answer/tree.h"
#include "read/formats/json_writer.h"
#include "read/path/walk.h"
#include "read/profile/wording.h"
#include "read/render/words.h"

static void put_id(yajl_gen json, const char *key, int32_t id)
{
    json_put_number(json, key, id ? (double)id : NAN);
}

static void put_moment(yajl_gen json, const struct profile *profile,
                       const struct profile_thread *thread, double start, double length)
{
    json_put_number(json, "pid", profile_process_at(profile, thread->process)->pid);
    json_put_number(json, "tid", thread->tid);
    json_put_time(json, "start_ms", start - profile->meta.start);
    json_put_time(json, "ms", length);
}

static void put_doubts(yajl_gen json, const struct profile *profile, const struct amount *amount)
{
    json_put_time(json, "estimated_ms", amount->estimated);
    json_put_bool(json, "few_samples", amount_has_few_samples(amount, profile));
}

static void put_estimate(yajl_gen json, struct estimate estimate)
{
    json_put_time(json, "low_ms", estimate.low);
    json_put_time(json, "high_ms", estimate.high);
}

static void write_gains(yajl_gen json, const GArray *gains)
{
    if (!gains) {
        json_put_null(json, "gains");
        return;
    }
    TABLE("gains", struct gain, gain, gains) {
        json_put_string(json, "kind", gain->is_command ? "command" : "function");
        json_put_string(json, "name", gain->name);
        json_put_string(json, "file", gain->file);
        put_estimate(json, gain->saved);
        json_put_string(json, "limited_by", limit_name(gain->limit));
    }
}

static void write_build(yajl_gen json, const Answer *answer)
{
    const struct build_figures *build = &answer->advice.build;
    json_put_number(json, "jobs", build->jobs);
    json_put_number(json, "slots", build->slots);
    json_put_string(json, "bound_by", build_bound_name(build->bound));
    json_put_time(json, "serial_tail_ms", build->serial_tail);
    OBJECT("twice_the_slots")
        put_estimate(json, build->with_slots);
    OBJECT("twice_the_slots_with_cpus")
        put_estimate(json, build->with_cpus);
}

void prediction_write_json(const struct prediction *prediction, struct output *output)
{
    g_auto(yajl_gen) json = json_writer_create_indented(output);
    OBJECT(NULL) {
        json_put_time(json, "recorded_ms", prediction->recorded);
        put_estimate(json, prediction->wall);
        json_put_string(json, "limited_by", limit_name(prediction->limit));
    }
}

static void write_path(yajl_gen json, const Answer *answer)
{
    const struct profile *profile = answer->profile;
    json_put_time(json, "ms", answer->path.length);
    json_put_time(json, "explained_ms", fmin(answer->path.explained, answer->path.length));
    json_put_time(json, "inferred_ms", fmin(answer->path.inferred, answer->path.length));
    TABLE("parties", struct party, party, answer->path.parties) {
        json_put_string(json, "name", party->name);
        json_put_number(json, "threads", party->threads->len);
        json_put_time(json, "ms", party->time);
        TABLE(party->has_commands ? "commands" : "functions", struct named_time, detail,
              party->details) {
            json_put_string(json, "name", detail->name);
            json_put_time(json, "ms", detail->time.ms);
            put_doubts(json, profile, &detail->time);
        }
    }
    TABLE("steps", struct path_step, step, answer->path_steps) {
        put_moment(json, profile, step->thread, step->start, step->end - step->start);
        json_put_string(json, "state", thread_state_name(step->state));
        json_put_string(json, "function", function_name(profile, step->function));
        put_id(json, "woken_by", step->wake ? step->wake->waker_tid : 0);
        json_put_string(
            json, "evidence",
            step->wake && step->wake->evidence ? wake_evidence_names[step->wake->evidence] : NULL);
        json_put_string(json, "cause", step->wake ? wake_kind_name(step->wake->kind) : NULL);
    }
}

static void write_findings(yajl_gen json, const struct profile *profile)
{
    TABLE("findings", struct profile_finding, finding, profile->findings) {
        g_autofree char *text = finding_text(profile, finding);
        json_put_string(json, "kind", finding_kind_name(finding->kind));
        put_id(json, "pid", finding->pid);
        put_id(json, "tid", finding->tid);
        json_put_time(json, "ms", finding->ms);
        json_put_string(json, "text", text);
    }
}

static void write_thread(yajl_gen json, const Answer *answer, const struct profile_thread *thread)
{
    const struct profile *profile = answer->profile;
    const struct task_times *times =
        &answer->tasks.by_thread[thread - profile_thread_at(profile, 0)];
    json_put_number(json, "tid", thread->tid);
    json_put_string(json, "name", thread->name);
    json_put_time(json, "lifetime_ms", profile_lifetime(profile, thread->start, thread->end));
    json_put_time(json, "recorded_ms", times->states.total);
    for (int state = 0; state < STATE_COUNT; state++) {
        g_autofree char *key = g_strconcat(thread_state_name(state), "_ms", NULL);
        json_put_time(json, key, profile->meta.has_states ? times->states.in[state] : NAN);
    }
    json_put_time(json, "cpu_ms", times->cpu);
    json_put_number(json, "samples", times->samples);
}

static void write_processes(yajl_gen json, const Answer *answer)
{
    const struct profile *profile = answer->profile;
    GSList **threads = profile_threads_by_process(profile);
    TABLE("processes", struct profile_process, process, profile->processes) {
        size_t index = process - profile_process_at(profile, 0);
        json_put_number(json, "pid", process->pid);
        json_put_string(json, "id", process->id);
        put_id(json, "ppid", process->parent_pid);
        json_put_string(json, "name", process->name);
        json_put_string(json, "label", label_at(answer->labels, index)->text);
        json_put_string(json, "command", process->command);
        const struct target *target = process_target(&answer->targets, index);
        json_put_string(json, "target",
                        target ? profile_process_at(profile, target->process)->id : NULL);
        json_put_number(json, "nice", process->nice);
        json_put_time(json, "start_ms", process->start - profile->meta.start);
        json_put_time(json, "lifetime_ms", profile_lifetime(profile, process->start, process->end));
        json_put_number(json, "peak_rss_bytes", process->peak_memory);
        json_put_number(json, "exit_code", process->exit_code);
        json_put_number(json, "exit_signal", process->exit_signal);
        json_put_string(json, "host", process->host ? process->host : profile->meta.host);
        json_put_number(json, "rank", isnan(process->rank) ? profile->meta.rank : process->rank);
        ARRAY("threads") {
            for (const GSList *link = threads[index]; link; link = link->next)
                OBJECT(NULL)
                    write_thread(json, answer, link->data);
        }
    }
    profile_free_thread_lists(profile, threads);
}

static void write_targets(yajl_gen json, const Answer *answer)
{
    const struct profile *profile = answer->profile;
    TABLE("targets", struct target_time, row, answer->tasks.targets) {
        const struct profile_process *process = profile_process_at(profile, row->target->process);
        json_put_string(json, "name", row->target->name);
        json_put_string(json, "id", process->id);
        json_put_number(json, "processes", row->processes);
        json_put_time(json, "start_ms", process->start - profile->meta.start);
        json_put_time(json, "ms", row->lifetime);
        json_put_time(json, "cpu_ms", row->cpu);
    }
}

static void write_functions(yajl_gen json, const Answer *answer)
{
    const struct profile *profile = answer->profile;
    g_autoptr(GArray) functions = with_setaes_work_last(
        profile, LARGEST_FIRST(g_array_copy(answer->functions), struct function_times, self));
    double known = profile->meta.has_states ? 1 : NAN;
    TABLE("functions", struct function_times, times, functions) {
        json_put_string(json, "name", function_name(profile, times->function));
        json_put_string(json, "library", profile_library_name(profile, times->function));
        json_put_string(json, "file", profile_function_at(profile, times->function)->file);
        json_put_time(json, "self_ms", times->self);
        json_put_time(json, "total_ms", times->total);
        json_put_time(json, "running_self_ms", known * times->running.ms);
        json_put_time(json, "running_total_ms", known * times->running_total);
        json_put_time(json, "waiting_self_ms", known * times->waiting.ms);
        json_put_time(json, "waiting_total_ms", known * times->waiting_total);
        json_put_time(json, "estimated_ms", times->running.estimated + times->waiting.estimated);
        json_put_bool(json, "few_samples", amount_has_few_samples(&times->running, profile));
    }
    TABLE("libraries", struct library_time, library, answer->libraries) {
        json_put_string(json, "name", library->name);
        json_put_time(json, "running_self_ms", known * library->running);
    }
}

static void put_wait(yajl_gen json, const struct profile *profile, const struct site_time *row)
{
    json_put_string(json, "state", profile_state_name(profile, row->site.state));
    json_put_string(json, "caller", function_name(profile, row->site.caller));
    json_put_string(json, "call", function_name(profile, row->site.call));
    json_put_time(json, "ms", row->time.ms);
    json_put_time(json, "estimated_ms", row->time.estimated);
}

static void write_waiting(yajl_gen json, const Answer *answer)
{
    const struct profile *profile = answer->profile;
    const struct waiting *waiting = &answer->waiting;
    g_autoptr(GArray) calls = waiting_by_call(waiting);
    TABLE("waits", struct site_time, row, calls)
        put_wait(json, profile, row);
    TABLE_WHERE("held_up", struct site_time, row, waiting->sites, row->role == ROLE_HELD_UP) {
        json_put_string(json, "origin", function_name(profile, row->site.origin));
        put_wait(json, profile, row);
    }
    g_autoptr(GArray) objects =
        LARGEST_FIRST(g_array_copy(waiting->objects), struct waited_object, time);
    TABLE_WHERE("wait_objects", struct waited_object, object, objects, object->name) {
        json_put_string(json, "kind", wake_kind_name(object->kind));
        json_put_string(json, "name", object->name);
        json_put_time(json, "ms", object->time);
        json_put_time(json, "held_up_ms", object->held_up);
    }
    json_put_time(json, "idle_ms", waiting->totals[ROLE_IDLE]);
    json_put_time(json, "waiting_for_children_ms", waiting->totals[ROLE_PARENT]);
    TABLE("stalls", struct stall, stall, answer->stalls) {
        put_moment(json, profile, stall->thread, stall->start, stall->length.ms);
        json_put_string(json, "state", thread_state_name(stall->state));
        json_put_string(json, "function", function_name(profile, stall->function));
        put_doubts(json, profile, &stall->length);
    }
}

/* A list with depths, not nested objects: a stack may be deeper than parsers allow. */
static void write_subtree(yajl_gen json, const GArray *tree, uint32_t parent, int depth,
                          double least)
{
    for (uint32_t i = call_node_at(tree, parent)->first_child;
         i != PROFILE_NONE && call_node_at(tree, i)->total >= least;
         i = call_node_at(tree, i)->next_sibling) {
        OBJECT(NULL) {
            json_put_number(json, "depth", depth);
            json_put_string(json, "name", call_node_at(tree, i)->name);
            json_put_time(json, "total_ms", call_node_at(tree, i)->total);
        }
        write_subtree(json, tree, i, depth + 1, least);
    }
}

static void write_tree(yajl_gen json, const Answer *answer, struct tree_request request)
{
    double least;
    g_autoptr(GArray) tree = answer_call_tree(answer, request, &least);
    ARRAY(request.is_inverted ? "inverted_call_tree" : "call_tree")
        write_subtree(json, tree, CALL_TREE_ROOT, 0, least);
}

static void write_files(yajl_gen json, const struct file_study *files)
{
    if (!files->is_recorded) {
        json_put_null(json, "files");
        json_put_null(json, "missing_files");
        json_put_null(json, "io");
        return;
    }
    TABLE("files", struct file_row, row, files->found) {
        json_put_string(json, "path", row->path);
        json_put_number(json, "calls", row->calls);
        json_put_number(json, "read_bytes", row->read);
        json_put_number(json, "written_bytes", row->written);
        json_put_time(json, "ms", row->ms);
    }
    TABLE("missing_files", struct file_row, row, files->missing) {
        json_put_string(json, "path", row->path);
        json_put_number(json, "calls", row->misses);
    }
    OBJECT("io") {
        json_put_number(json, "kernel_read_bytes", files->kernel_read);
        json_put_number(json, "kernel_written_bytes", files->kernel_written);
        json_put_number(json, "unseen_read_bytes", files->unseen_read);
        json_put_number(json, "unseen_written_bytes", files->unseen_written);
        TABLE("uncounted", struct file_row, row, files->uncounted) {
            g_autofree char *way = g_strndup(row->path + 1, strcspn(row->path + 1, "]"));
            json_put_string(json, "way", way);
            json_put_number(json, "bytes", row->read + row->written ?: NAN);
        }
    }
}

static void put_sums(yajl_gen json, const char *prefix, const struct memory_sums *sums,
                     bool is_known)
{
    static const char *const keys[MEASURE_COUNT] = {NULL, "allocated_bytes", "live_bytes",
                                                    "peak_bytes"};
    for (int measure = MEASURE_ALLOCATED; measure < MEASURE_COUNT; measure++) {
        g_autofree char *key = g_strconcat(prefix, keys[measure], NULL);
        json_put_number(json, key, is_known ? rint(sums->bytes[measure]) : NAN);
    }
}

static void write_memory(yajl_gen json, const Answer *answer)
{
    const struct profile *profile = answer->profile;
    const struct memory_use *memory = &answer->memory;
    put_sums(json, "", &memory->whole, memory->is_known);
    json_put_number(json, "unexplained_bytes", rint(memory->unexplained.bytes));
    TABLE("functions", struct function_memory, each, memory->functions) {
        json_put_string(json, "name", function_name(profile, each->function));
        json_put_string(json, "library", profile_library_name(profile, each->function));
        put_sums(json, "", &each->total, true);
        put_sums(json, "own_", &each->own, true);
        json_put_bool(json, "few_samples", memory_has_few_samples(memory, &each->own));
    }
    TABLE_WHERE("unseen", struct profile_process, process, profile->processes,
                process->unseen_heap) {
        json_put_number(json, "pid", process->pid);
        json_put_string(json, "reason", process->unseen_heap);
    }
}

static void write_moments(yajl_gen json, const Answer *answer)
{
    TABLE("markers", struct marker_statistics, row, answer->markers) {
        json_put_string(json, "name", row->name);
        json_put_number(json, "count", row->count);
        json_put_time(json, "total_ms", row->total);
        json_put_time(json, "median_ms", row->median);
        json_put_time(json, "p90_ms", row->p90);
        json_put_time(json, "p99_ms", row->p99);
        json_put_time(json, "max_ms", row->longest);
    }
    TABLE("gaps", struct sample_gap, gap, answer->gaps) {
        put_moment(json, answer->profile, gap->thread, gap->start, gap->length);
        json_put_time(json, "cpu_ms", gap->cpu);
    }
}

static void write_ranks(yajl_gen json, const Answer *answer)
{
    TABLE("ranks", struct rank_times, rank, answer->ranks) {
        json_put_number(json, "rank", rank->rank);
        json_put_string(json, "host", rank->host);
        json_put_time(json, "wall_ms", rank->life.end - rank->life.start);
        json_put_time(json, "cpu_ms", rank->cpu);
        json_put_time(json, "in_mpi_ms", rank->in_mpi);
        json_put_time(json, "outside_mpi_ms", rank->outside_mpi);
    }
}

static void write_quality(yajl_gen json, const char *key, const struct stack_quality *quality)
{
    OBJECT(key) {
        json_put_time(json, "whole_ms", quality->whole);
        json_put_time(json, "truncated_ms", quality->truncated);
        json_put_time(json, "estimated_ms", quality->estimated);
        json_put_time(json, "no_stack_ms", quality->missing);
    }
}

static void write_coverage(yajl_gen json, const Answer *answer)
{
    write_quality(json, "running", &answer->coverage.running);
    write_quality(json, "waiting", &answer->coverage.waiting);
    json_put_number(json, "dropped_records", answer->profile->meta.dropped_records);
    json_put_number(json, "dropped_markers", answer->profile->meta.dropped_markers);
}

static void write_if(yajl_gen json, const char *key, bool is_known,
                     void (*write_members)(yajl_gen, const Answer *), const Answer *answer)
{
    if (!is_known)
        json_put_null(json, key);
    else
        OBJECT(key)
            write_members(json, answer);
}

void report_write_json(const struct profile *profile, const struct report_options *options,
                       struct output *output)
{
    g_auto(yajl_gen) json = json_writer_create_indented(output);
    g_autoptr(Answer) answer = answer_create(profile, WITH_TOTALS | WITH_MARKERS | WITH_PATH_STEPS);
    json_begin_object(json, NULL);
    json_put_number(json, "schema", REPORT_SCHEMA_VERSION);
    json_put_time(json, "duration_ms", answer->tasks.wall);
    json_put_number(json, "interval_ms", profile->meta.interval);
    json_put_string(json, "engine", profile->meta.engine);
    json_put_string(json, "command", profile->meta.command);
    write_gains(json, answer->advice.gains);
    write_if(json, "build", answer->advice.build.jobs, write_build, answer);
    write_if(json, "critical_path", profile_has_path(profile), write_path, answer);
    write_findings(json, profile);
    write_processes(json, answer);
    write_targets(json, answer);
    write_functions(json, answer);
    write_waiting(json, answer);
    ARRAY("busy_cpus") {
        for (int bin = 0; bin < BUSY_BINS; bin++)
            json_put_number(json, NULL, rint(answer->tasks.busy_cpus[bin] * 1e3) / 1e3);
    }
    write_tree(json, answer, (struct tree_request){false, options->least_share});
    write_tree(json, answer, (struct tree_request){true, options->least_share});
    write_files(json, &answer->files);
    write_if(json, "memory", answer->memory.is_sampled, write_memory, answer);
    write_moments(json, answer);
    write_ranks(json, answer);
    write_if(json, "coverage", profile->meta.has_states, write_coverage, answer);
    json_end_object(json);
}
