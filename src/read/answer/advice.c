#include "read/answer/advice.h"

#include <math.h>

#include "common/base/error.h"
#include "common/base/order.h"
#include "read/answer/candidates.h"
#include "read/answer/grouping.h"
#include "read/answer/matching.h"
#include "read/path/lives.h"
#include "read/path/samples.h"
#include "read/path/walk.h"
#include "read/profile/labels.h"
#include "read/profile/scripts.h"

/* Shares of the run: a function is large from the one, and a gain is worth a row from the other. */
#define LARGE_SHARE 0.05
#define LEAST_GAIN 0.01
/* The first row is one that is sure to gain this much, if there is any. */
#define SURE_GAIN 0.02
/* Each candidate costs two replays, so a large profile has fewer, and a huge one none. */
#define MOST_CANDIDATES_TRIED 10
#define SAMPLE_BUDGET 2000000

typedef struct adviser {
    const struct attribution *attribution;
    const struct profile *profile;
    const GArray *labels;
    struct plan *plan;
    struct replayer *replayer;
    const char **commands; /* by process; see command_names() */
    bool *is_large;        /* by function */
    bool *runtimes;        /* by library */
    uint32_t *targets;     /* by stack: its function plus two, or 0 until it is asked for */
} Adviser;

static const char *obstacle_to_replay(const struct profile *profile)
{
    if (!profile_has_path(profile))
        return "it was recorded without wake edges";
    if (profile->meta.is_path_fixed)
        return "a filter has taken away a part of the run";
    return NULL;
}

static struct adviser adviser_create(const struct attribution *attribution, const GArray *labels,
                                     const double *weights, bool is_build)
{
    const struct profile *profile = attribution->profile;
    struct plan *plan = plan_create(profile, is_build);
    struct adviser adviser = {attribution,
                              profile,
                              labels,
                              plan,
                              replayer_create(plan),
                              command_names(profile, labels, plan->build),
                              g_new0(bool, profile->functions->len + 1),
                              runtime_libraries(profile),
                              g_new0(uint32_t, profile->stacks->len + 1)};
    double running = 0;
    for (uint32_t stack = 0; stack < profile->stacks->len; stack++)
        running += profile_stack_state(profile, stack) == STATE_RUNNING ? weights[stack] : 0;
    g_autofree double *totals = function_totals(profile, weights);
    for (uint32_t i = 0; i < profile->functions->len; i++)
        adviser.is_large[i] = totals[i] >= LARGE_SHARE * fmax(plan->recorded, running);
    leave_out_submodules(attribution, totals, adviser.is_large);
    return adviser;
}

static void adviser_clear(struct adviser *adviser)
{
    replayer_destroy(adviser->replayer);
    plan_destroy(adviser->plan);
    g_free(adviser->commands);
    g_free(adviser->is_large);
    g_free(adviser->runtimes);
    g_free(adviser->targets);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Adviser, adviser_clear)

struct candidate {
    bool is_command;
    const char *name;
    const char *command; /* in which it was seen last */
    double time;
    const char *file; /* of a script's function */
};

static uint32_t target_of(const struct adviser *adviser, uint32_t stack)
{
    uint32_t *known = &adviser->targets[stack];
    *known =
        *known
            ?: stack_target(adviser->attribution, stack, adviser->is_large, adviser->runtimes) + 2;
    return *known - 2;
}

/* The insides of a build's tools are not the user's to change. */
static void add_time(const struct adviser *adviser, struct grouping *candidates,
                     struct chain_link link)
{
    const struct profile *profile = adviser->profile;
    uint32_t process = profile_thread_at(profile, link.thread)->process;
    const char *command = adviser->commands[process];
    bool is_tool = (command && adviser->plan->build) ||
                   label_at(adviser->labels, process)->subject.role == COMMAND_DISPATCHES;
    uint32_t function = is_tool ? PROFILE_NONE : target_of(adviser, link.stack);
    const char *names[] = {function_name(profile, function), command};
    for (int is_command = 0; is_command < 2; is_command++) {
        if (!names[is_command])
            continue;
        const char *file = is_command ? NULL : script_file(profile, function);
        struct candidate *row = grouping_row(candidates, g_quark_from_string(names[is_command]),
                                             (uint64_t)g_quark_from_string(file) << 1 | is_command);
        *row =
            (struct candidate){is_command, names[is_command], command, row->time + link.time, file};
    }
}

/* A row stands for every function of its name, such as a script and the package that it imports. */
static double largest_of_name(const struct profile *profile, const double *totals, const char *name)
{
    double largest = 0;
    for (uint32_t i = 0; i < profile->functions->len; i++)
        largest = function_name(profile, i) == name ? fmax(largest, totals[i]) : largest;
    return largest;
}

/* The longest first, without those whose time is mostly that of other candidates. */
static GArray *rank_candidates(const struct adviser *adviser, const Column *chain)
{
    g_autofree double *weights = g_new0(double, adviser->profile->stacks->len + 1);
    struct grouping candidates = grouping_create(sizeof(struct candidate));
    FOR_EACH(const struct chain_link, link, chain) {
        weights[link->stack] += link->time;
        add_time(adviser, &candidates, *link);
    }
    g_autofree double *totals = function_totals(adviser->profile, weights);
    GArray *rows = LARGEST_FIRST(grouping_finish(&candidates), struct candidate, time);
    /* By command: its leading function. */
    g_autoptr(GHashTable) leaders = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    FOR_EACH(const struct candidate, row, rows) {
        if (!row->is_command && row->command && !g_hash_table_contains(leaders, row->command))
            g_hash_table_insert(leaders, (char *)row->command, g_memdup2(row, sizeof *row));
    }
    size_t kept = 0;
    FOR_EACH(const struct candidate, row, rows) {
        const struct candidate *leader =
            row->is_command ? g_hash_table_lookup(leaders, row->name) : NULL;
        if (row->is_command ? !leader || leader->time < NEARLY_ALL * row->time
                            : 2 * row->time >= largest_of_name(adviser->profile, totals, row->name))
            g_array_index(rows, struct candidate, kept++) = *row;
    }
    return g_array_set_size(rows, kept);
}

static struct limit limit_of(const struct adviser *adviser, const struct forecast *forecast)
{
    g_autoptr(GArray) candidates = rank_candidates(adviser, forecast->chain);
    const struct candidate *first = candidates->len ? (void *)candidates->data : NULL;
    bool matters = first && first->time >= LEAST_GAIN * adviser->plan->recorded;
    return (struct limit){forecast->bound, matters ? first->name : NULL};
}

static struct estimate saving_of(const struct adviser *adviser, const struct forecast *forecast)
{
    double recorded = adviser->plan->recorded;
    return (struct estimate){fmax(recorded - forecast->high, 0), fmax(recorded - forecast->low, 0)};
}

static double *ones(size_t count)
{
    double *factors = g_new(double, count + 1);
    for (size_t i = 0; i < count; i++)
        factors[i] = 1;
    return factors;
}

static struct forecast forecast_with(const struct adviser *adviser, const double *by_function,
                                     const double *by_process, double cpus, unsigned slots)
{
    g_autofree double *stacks = stack_factors(adviser->profile, by_function);
    g_autofree double *processes = process_factors(adviser->profile, by_process);
    return replayer_forecast(adviser->replayer, &(struct change){stacks, processes, cpus, slots});
}

static struct gain try_candidate(const struct adviser *adviser, const struct candidate *candidate)
{
    const struct profile *profile = adviser->profile;
    g_autofree double *by_function = ones(profile->functions->len);
    g_autofree double *by_process = ones(profile->processes->len);
    for (uint32_t i = 0; !candidate->is_command && i < profile->functions->len; i++)
        by_function[i] = function_name(profile, i) != candidate->name ||
                         g_strcmp0(script_file(profile, i), candidate->file) != 0;
    for (uint32_t i = 0; candidate->is_command && i < profile->processes->len; i++)
        by_process[i] = g_strcmp0(adviser->commands[i], candidate->name) != 0;
    g_auto(Forecast) forecast = forecast_with(adviser, by_function, by_process, 0, 0);
    return (struct gain){candidate->is_command, candidate->name, saving_of(adviser, &forecast),
                         limit_of(adviser, &forecast), candidate->file};
}

static Column *chain_of_path(const struct profile *profile)
{
    Column *chain = column_of(struct chain_link);
    for (uint32_t i = 0; i < profile->threads->len; i++) {
        if (!profile_thread_at(profile, i)->legs)
            continue;
        g_autoptr(Column) samples = path_samples(profile, profile_thread_at(profile, i));
        FOR_EACH(const struct profile_sample, sample, samples)
            column_append(chain, &(struct chain_link){i, sample->stack, sample->weight});
    }
    return chain;
}

static int compare_best_first(const void *left, const void *right)
{
    const struct estimate *a = &((const struct gain *)left)->saved,
                          *b = &((const struct gain *)right)->saved;
    return COMPARE(b->low + b->high, a->low + a->high);
}

static GArray *find_gains(const struct adviser *adviser, size_t most)
{
    double recorded = adviser->plan->recorded;
    g_autoptr(Column) path = chain_of_path(adviser->profile);
    g_autoptr(GArray) candidates = rank_candidates(adviser, path);
    GArray *gains = array_of(struct gain);
    FOR_EACH(const struct candidate, candidate, candidates) {
        if (!most-- || candidate->time < LEAST_GAIN * recorded)
            break;
        struct gain gain = try_candidate(adviser, candidate);
        if (gain.saved.high >= LEAST_GAIN * recorded)
            g_array_append_val(gains, gain);
    }
    g_array_sort(gains, compare_best_first);
    for (unsigned i = 0; i < gains->len; i++) {
        struct gain gain = g_array_index(gains, struct gain, i);
        if (gain.saved.low >= SURE_GAIN * recorded)
            return g_array_prepend_val(g_array_remove_index(gains, i), gain);
    }
    return gains;
}

static struct build_figures measure_build(const struct adviser *adviser)
{
    const struct build *build = adviser->plan->build;
    struct build_figures figures = {.slots = build->slots};
    double last_end = -INFINITY, crowded_until = build_job_at(build, 0)->start;
    FOR_EACH(const struct job, job, build->jobs) {
        if (!job->takes_slot)
            continue;
        figures.jobs++;
        if (job->start < last_end)
            crowded_until = fmax(crowded_until, fmin(job->end, last_end));
        last_end = fmax(last_end, job->end);
    }
    figures.serial_tail = last_end - crowded_until;
    unsigned more = 2 * build->slots;
    g_auto(Forecast) here = replayer_forecast(adviser->replayer, &(struct change){.slots = more});
    g_auto(Forecast) elsewhere =
        replayer_forecast(adviser->replayer,
                          &(struct change){.slots = more, .cpus = fmax(more, adviser->plan->cpus)});
    figures.bound = replayer_bound(adviser->replayer);
    figures.with_slots = saving_of(adviser, &here);
    figures.with_cpus = saving_of(adviser, &elsewhere);
    return figures;
}

struct advice advice_create(const struct attribution *attribution, const GArray *labels,
                            const double *weights)
{
    const struct profile *profile = attribution->profile;
    size_t size = 1;
    FOR_EACH(const struct profile_thread, thread, profile->threads)
        size += thread_timed_samples(thread)->len + thread_wake_count(thread);
    /* Nothing shortens a run that was ended from outside, or had not ended. */
    if (obstacle_to_replay(profile) || size > SAMPLE_BUDGET / 2 ||
        !(profile_process_at(profile, 0)->end <= profile->meta.end + ROUNDING_MS) ||
        profile_process_at(profile, 0)->exit_signal > 0)
        return (struct advice){NULL};
    g_auto(Adviser) adviser = adviser_create(attribution, labels, weights, false);
    struct advice advice = {find_gains(&adviser, MIN(SAMPLE_BUDGET / size, MOST_CANDIDATES_TRIED))};
    if (adviser.plan->build)
        advice.build = measure_build(&adviser);
    return advice;
}

void advice_clear(struct advice *advice)
{
    g_clear_pointer(&advice->gains, g_array_unref);
}

bool predict(const struct attribution *attribution, const GArray *labels, const double *weights,
             const struct supposition *supposition, struct prediction *prediction, GError **error)
{
    const struct profile *profile = attribution->profile;
    if (obstacle_to_replay(profile))
        return fail(error, "the profile cannot be replayed: %s", obstacle_to_replay(profile));
    g_auto(Adviser) adviser = adviser_create(attribution, labels, weights, supposition->slots);
    if (supposition->slots && !adviser.plan->build)
        return fail(error, "--jobs is for builds, and no process here ran more than one command");
    g_autofree double *by_function = ones(profile->functions->len);
    g_autofree double *by_process = ones(profile->processes->len);
    FOR_EACH(const struct speedup, speedup, supposition->speedups) {
        double factor = 1 / speedup->times;
        g_autoptr(GError) missing = NULL;
        if (!speedup->is_command &&
            match_functions(profile, speedup->pattern, factor, by_function, &missing))
            continue;
        /* A row of the report does not say that it is a command. */
        if (!match_commands(profile, labels, adviser.commands, speedup->pattern, factor, by_process,
                            missing ? NULL : error))
            return missing ? fail(error, "%s", missing->message) : false;
    }
    g_auto(Forecast) forecast =
        forecast_with(&adviser, by_function, by_process, supposition->cpus, supposition->slots);
    *prediction = (struct prediction){
        adviser.plan->recorded, {forecast.low, forecast.high}, limit_of(&adviser, &forecast)};
    return true;
}
