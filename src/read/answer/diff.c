#include "read/answer/diff.h"

#include <math.h>
#include <signal.h>
#include <string.h>

#include "common/base/text.h"
#include "read/answer/attribution.h"
#include "read/answer/functions.h"
#include "read/answer/tasks.h"
#include "read/path/samples.h"
#include "read/profile/allocations.h"
#include "read/profile/ranges.h"
#include "read/profile/scripts.h"
#include "read/profile/totals.h"

/* A run that mostly sleeps may double its little CPU time by chance. */
#define NEGLIGIBLE_SHARE_OF_WALL 0.01

/* Its strings are GLib's interned ones. */
struct run {
    const char *path, *engine, *command;
    const char *status; /* of its first process; NULL if that is unknown */
    bool has_crashed, has_allocations;
    unsigned crashed_children;
    double figures[FIGURE_COUNT];
};

struct run_target {
    enum side side;
    double time, cpu;
    const char *kind;       /* interned, as are the subject's strings */
    struct subject subject; /* empty for a process with a title */
    unsigned depth;
};

/* By function. Two builds of a program often have two file names, so its own code gets none. */
static const char **find_library_names(const struct profile *profile)
{
    const char **names = g_new0(const char *, profile->functions->len + 1);
    FOR_EACH(const struct profile_frame, frame, profile->frames) {
        const char *file = profile_function_at(profile, frame->function)->file;
        if (file && frame_is_script(profile, frame)) /* whose folder may differ between runs */
            names[frame->function] = strrchr(file, '/') ? strrchr(file, '/') + 1 : file;
        else if (frame->category != CATEGORY_PROGRAM)
            names[frame->function] = profile_library_name(profile, frame->function);
    }
    return names;
}

static struct function_change *change_of(struct grouping *changes, const struct profile *profile,
                                         const char **libraries, uint32_t function)
{
    const char *name = g_intern_string(function_name(profile, function));
    const char *library = g_intern_string(libraries[function]);
    struct function_change *change = grouping_row(changes, (uintptr_t)name, (uintptr_t)library);
    change->name = name;
    change->library = library;
    return change;
}

/* Less than the whole recording once a filter has left out what lasted longer. */
static double wall_time(const struct profile *profile, bool counts_samples)
{
    g_autoptr(GArray) times = NULL;
    FOR_EACH(const struct profile_thread, thread, profile->threads) {
        if (!counts_samples) {
            ranges_add(&times, (struct profile_range){fmax(thread->start, profile->meta.start),
                                                      fmin(thread->end, profile->meta.end)});
            continue;
        }
        FOR_EACH(const struct profile_sample, sample, thread->samples)
            ranges_add(&times, (struct profile_range){sample->time, sample->time + sample->weight});
    }
    ranges_settle(times);
    return ranges_length(times);
}

static double starved_on_path(const struct profile *profile)
{
    g_autoptr(GArray) times = NULL;
    FOR_EACH(const struct profile_thread, thread, profile->threads) {
        g_autoptr(Column) samples = path_samples(profile, thread);
        FOR_EACH(const struct profile_sample, sample, samples) {
            if (profile_stack_state(profile, sample->stack) == STATE_STARVED)
                ranges_add(&times,
                           (struct profile_range){sample->time, sample->time + sample->weight});
        }
    }
    ranges_settle(times);
    return ranges_length(times);
}

static void measure(double figures[FIGURE_COUNT], const struct profile *profile,
                    bool counts_samples)
{
    figures[FIGURE_WALL] = wall_time(profile, counts_samples);
    figures[FIGURE_UNSTARVED] = figures[FIGURE_WALL] - starved_on_path(profile);
    FOR_EACH(const struct profile_thread, thread, profile->threads) {
        FOR_EACH(const struct profile_sample, sample, thread->samples) {
            enum thread_state state = profile_apparent_state(profile, sample->stack);
            figures[FIGURE_CPU] += sample_cpu_time(profile, sample);
            figures[FIGURE_WAITING] += sample->weight * (state != STATE_RUNNING);
            figures[FIGURE_STARVED] += sample->weight * (state == STATE_STARVED);
        }
    }
    figures[FIGURE_MEMORY] = NAN;
    FOR_EACH(const struct profile_process, process, profile->processes)
        figures[FIGURE_MEMORY] = fmax(figures[FIGURE_MEMORY], process->peak_memory);
}

static void add_functions(struct grouping *tables, const struct profile *profile, enum side side)
{
    g_autofree double *weights = profile_stack_weights(profile);
    g_autoptr(GArray) functions = time_by_function(profile, weights);
    g_autoptr(GArray) allocations =
        profile_memory_by_function(profile, PROFILE_NONE, MEASURE_ALLOCATED);
    g_autofree const char **libraries = find_library_names(profile);
    FOR_EACH(const struct function_times, times, functions) {
        struct function_change *change =
            change_of(&tables[TABLE_RUNNING], profile, libraries, times->function);
        change->self[side] += times->running.ms;
        change->total[side] += times->running_total;
        change_of(&tables[TABLE_WAITING], profile, libraries, times->function)->total[side] +=
            times->waiting_total;
    }
    struct attribution attribution = attribution_create(profile, weights);
    for (uint32_t stack = 0; stack < profile->stacks->len; stack++) {
        if (weights[stack] > 0 && profile_apparent_state(profile, stack) != STATE_RUNNING)
            change_of(&tables[TABLE_WAITING], profile, libraries,
                      stack_site(&attribution, stack).caller)
                ->self[side] += weights[stack];
    }
    attribution_clear(&attribution);
    FOR_EACH(const struct function_memory, each, allocations) {
        struct function_change *change =
            change_of(&tables[TABLE_ALLOCATED], profile, libraries, each->function);
        change->self[side] += each->own.bytes[MEASURE_ALLOCATED];
        change->total[side] += each->total.bytes[MEASURE_ALLOCATED];
    }
}

static void add_targets(GArray *all, const struct profile *profile, enum side side)
{
    g_autoptr(GArray) labels = process_labels(profile);
    g_auto(Targets) targets = targets_find(profile, labels);
    struct tasks tasks = tasks_measure(profile, &targets);
    FOR_EACH(const struct target_time, row, tasks.targets) {
        const struct process_label *label = label_at(labels, row->target->namer);
        struct subject subject = label->subject;
        char **strings[] = {&subject.program, &subject.option, &subject.word, &subject.note};
        for (size_t i = 0; i < G_N_ELEMENTS(strings); i++)
            *strings[i] = (char *)g_intern_string(*strings[i]);
        struct run_target target = {side,    row->lifetime, row->cpu, g_intern_string(label->kind),
                                    subject, label->depth};
        /* A run of one command is told by the figures. */
        if (targets.parents[row->target->process] != PROFILE_NONE || tasks.targets->len > 1)
            g_array_append_val(all, target);
    }
    tasks_clear(&tasks);
}

/* A file shows as many folders as any run needs, so that it has one name in all of them. */
static GArray *compare_commands(const struct diff *diff)
{
    g_autoptr(GHashTable) depths = g_hash_table_new(g_str_hash, g_str_equal);
    FOR_EACH(const struct run_target, target, diff->targets) {
        char *file = (char *)subject_file(&target->subject) ?: "";
        if (target->depth > GPOINTER_TO_UINT(g_hash_table_lookup(depths, file)))
            g_hash_table_insert(depths, file, GUINT_TO_POINTER(target->depth));
    }
    struct grouping changes = grouping_create(sizeof(struct command_change));
    FOR_EACH(const struct run_target, target, diff->targets) {
        void *depth = g_hash_table_lookup(depths, subject_file(&target->subject) ?: "");
        g_autofree char *detail = subject_detail(&target->subject, GPOINTER_TO_UINT(depth));
        bool is_file = target->subject.role == COMMAND_MAKES && target->subject.is_path;
        struct command_change *change = grouping_row(
            &changes, is_file ? 0 : (uintptr_t)target->kind, (uintptr_t)g_intern_string(detail));
        double runs = diff->runs[target->side]->len;
        change->programs[target->side] = change->programs[target->side] ?: target->kind;
        change->detail = g_intern_string(detail);
        change->count[target->side] += 1 / runs;
        change->time[target->side] += target->time / runs;
        change->cpu[target->side] += target->cpu / runs;
        change->size = fabs(change->time[AFTER] - change->time[BEFORE]);
    }
    return LARGEST_FIRST(grouping_finish(&changes), struct command_change, size);
}

char *command_change_name(const struct command_change *change)
{
    const char *before = change->programs[BEFORE], *after = change->programs[AFTER];
    return before && after && before != after
               ? g_strjoin(" ", before, "→", after, change->detail, NULL)
               : g_strjoin(" ", before ?: after, change->detail, NULL);
}

static bool is_fault(double signal)
{
    return signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGFPE ||
           signal == SIGABRT || signal == SIGTRAP || signal == SIGSYS;
}

static const char *status_of(const struct profile_process *process)
{
    g_autofree char *text =
        process->exit_signal > 0     ? g_strdup_printf("signal %.0f", process->exit_signal)
        : !isnan(process->exit_code) ? g_strdup_printf("exit code %.0f", process->exit_code)
                                     : NULL;
    return g_intern_string(text);
}

void diff_add_run(struct diff *diff, enum side side, const char *path, const struct profile *whole,
                  const struct profile *part, bool counts_samples)
{
    const struct profile_process *first = profile_process_at(whole, 0);
    g_autofree char *name = text_for_terminal(path);
    struct run run = {g_intern_string(name),
                      g_intern_string(whole->meta.engine),
                      g_intern_string(whole->meta.command),
                      status_of(first),
                      is_fault(first->exit_signal) || first->exit_signal == SIGKILL,
                      profile_knows_allocations(part)};
    FOR_EACH(const struct profile_process, process, whole->processes)
        run.crashed_children += process != first && is_fault(process->exit_signal);
    measure(run.figures, part, counts_samples);
    g_array_append_val(diff->runs[side], run);
    add_functions(diff->tables, part, side);
    add_targets(diff->targets, part, side);
}

static size_t kept_runs(const GArray *runs)
{
    return runs->len - 2 * (runs->len / 5);
}

/* The value of Student's t with 5% above it, by its expansion around the normal distribution's. */
static double critical_t(double freedom)
{
    if (freedom <= 2)
        return freedom == 2 ? 2.92 : 6.31;
    return 1.645 + 1.524 / freedom + 1.42 / pow(freedom, 2) + 0.98 / pow(freedom, 3);
}

/* The trimmed mean, and the square of its standard error as Yuen gives it. */
static double estimate(const GArray *runs, enum figure figure, double *variance)
{
    size_t count = runs->len, kept = kept_runs(runs), cut = (count - kept) / 2;
    g_autoptr(GArray) sorted = g_array_set_size(array_of(double), count);
    double *values = (void *)sorted->data;
    *variance = NAN;
    for (size_t i = 0; i < count; i++) {
        values[i] = g_array_index(runs, struct run, i).figures[figure];
        if (isnan(values[i]))
            return NAN;
    }
    sort_largest_first(sorted, 0);
    double sum = 0, drawn_in_mean = 0, squares = 0;
    for (size_t i = 0; i < count; i++) {
        values[i] = values[CLAMP(i, cut, count - cut - 1)];
        sum += i >= cut && i < count - cut ? values[i] : 0;
        drawn_in_mean += values[i] / count;
    }
    for (size_t i = 0; i < count; i++)
        squares += pow(values[i] - drawn_in_mean, 2);
    if (kept > 1)
        *variance = squares / (kept * (kept - 1));
    return sum / kept;
}

static struct comparison compare(const struct diff *diff, enum figure figure)
{
    double before, after;
    struct comparison comparison = {{estimate(diff->runs[BEFORE], figure, &before),
                                     estimate(diff->runs[AFTER], figure, &after)}};
    /* A single run is taken to vary as much as the other side's. */
    comparison.noise =
        critical_t(kept_runs(diff->runs[BEFORE]) + kept_runs(diff->runs[AFTER]) - 2) *
        sqrt(isnan(after)    ? before * (1 + diff->runs[BEFORE]->len)
             : isnan(before) ? after * (1 + diff->runs[AFTER]->len)
                             : before + after);
    return comparison;
}

static void check_runs(struct diff *diff)
{
    const struct run *first = (void *)diff->runs[BEFORE]->data, *engine = NULL, *command = NULL;
    const struct run *ended = NULL;
    bool has_allocations = true;
    for (int side = BEFORE; side < SIDE_COUNT; side++) {
        FOR_EACH(const struct run, run, diff->runs[side]) {
            engine = engine ?: run->engine != first->engine ? run : NULL;
            command = command ?: run->command != first->command ? run : NULL;
            ended = ended ?: run->status ? run : NULL;
            has_allocations &= run->has_allocations;
            if (diff->breakage)
                continue;
            if (run->has_crashed)
                diff->breakage = g_strdup_printf("'%s' crashed, with %s", run->path, run->status);
            else if (run->status && run->status != ended->status)
                diff->breakage =
                    g_strdup_printf("'%s' ended with %s, but '%s' with %s", ended->path,
                                    ended->status, run->path, run->status);
            else if (run->crashed_children > first->crashed_children)
                diff->breakage = g_strdup_printf("more processes crashed in '%s' than in '%s'",
                                                 run->path, first->path);
        }
    }
    if (engine)
        g_ptr_array_add(diff->warnings,
                        g_strdup_printf("the engines differ: %s in '%s', %s in '%s'",
                                        first->engine ?: "none", first->path,
                                        engine->engine ?: "none", engine->path));
    if (command)
        g_ptr_array_add(diff->warnings, g_strdup_printf("the commands of '%s' and '%s' differ",
                                                        first->path, command->path));
    if (!has_allocations)
        g_array_set_size(diff->tables[TABLE_ALLOCATED].rows, 0);
}

static void finish_changes(const struct diff *diff, GArray *changes)
{
    size_t kept = 0;
    FOR_EACH(struct function_change, change, changes) {
        for (int side = BEFORE; side < SIDE_COUNT; side++) {
            change->self[side] /= diff->runs[side]->len;
            change->total[side] /= diff->runs[side]->len;
        }
        change->size = fabs(change->self[AFTER] - change->self[BEFORE]);
        if (change->total[BEFORE] > 0 || change->total[AFTER] > 0)
            g_array_index(changes, struct function_change, kept++) = *change;
    }
    LARGEST_FIRST(g_array_set_size(changes, kept), struct function_change, size);
}

void diff_finish(struct diff *diff)
{
    check_runs(diff);
    diff->commands = compare_commands(diff);
    for (int figure = 0; figure < FIGURE_COUNT; figure++)
        diff->figures[figure] = compare(diff, figure);
    for (int table = 0; table < TABLE_COUNT; table++)
        finish_changes(diff, diff->tables[table].rows);
}

struct diff diff_create(void)
{
    struct diff diff = {{array_of(struct run), array_of(struct run)},
                        .targets = array_of(struct run_target),
                        .warnings = g_ptr_array_new_with_free_func(g_free)};
    for (int table = 0; table < TABLE_COUNT; table++)
        diff.tables[table] = grouping_create(sizeof(struct function_change));
    return diff;
}

void diff_clear(struct diff *diff)
{
    for (int side = BEFORE; side < SIDE_COUNT; side++)
        g_array_unref(diff->runs[side]);
    for (int table = 0; table < TABLE_COUNT; table++)
        g_array_unref(grouping_finish(&diff->tables[table]));
    g_array_unref(diff->targets);
    g_clear_pointer(&diff->commands, g_array_unref);
    g_ptr_array_unref(diff->warnings);
    g_free(diff->breakage);
}

char *diff_regression(const struct diff *diff, enum figure figure, double share)
{
    const double *values = diff->figures[figure].values, *wall = diff->figures[FIGURE_WALL].values;
    double allowed = fmax(values[BEFORE] * share, diff->figures[figure].noise);
    if (figure == FIGURE_CPU)
        allowed = fmax(allowed, wall[BEFORE] * NEGLIGIBLE_SHARE_OF_WALL);
    if (values[AFTER] - values[BEFORE] <= allowed)
        return NULL;
    bool is_all_wall = values[BEFORE] == wall[BEFORE] && values[AFTER] == wall[AFTER];
    const char *what = figure == FIGURE_MEMORY ? "peak memory"
                       : figure == FIGURE_CPU  ? "CPU time"
                       : is_all_wall           ? "wall time"
                                               : "wall time, starvation apart,";
    char *(*text_of)(double) = figure == FIGURE_MEMORY ? text_from_bytes : text_from_milliseconds;
    g_autofree char *before = text_of(values[BEFORE]), *after = text_of(values[AFTER]);
    return g_strdup_printf("%s grew from %s to %s, which is more than %g%%", what, before, after,
                           100 * share);
}
