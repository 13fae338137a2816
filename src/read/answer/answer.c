#include "read/answer/answer.h"

#include <math.h>

#define MISSING_SHARE 0.1

/* The reason with most of the running, or the waiting, time that has no stack. */
static const char *leading_reason(const struct answer *answer, bool is_running)
{
    const struct profile *profile = answer->profile;
    g_autofree double *times = g_new0(double, profile->functions->len + 1);
    uint32_t leader = PROFILE_NONE;
    for (uint32_t stack = 0; stack < profile->stacks->len; stack++) {
        if (answer->weights[stack] == 0 ||
            (profile_stack_state(profile, stack) == STATE_RUNNING) != is_running)
            continue;
        uint32_t above_root = stack, root = stack;
        for (; parent_of(profile, root) != PROFILE_NONE; root = parent_of(profile, root))
            above_root = root;
        if (!g_str_equal(profile_leaf_function(profile, root)->name, FRAME_NO_STACK))
            continue;
        uint32_t reason = function_of(profile, above_root);
        times[reason] += answer->weights[stack];
        leader = leader == PROFILE_NONE || times[reason] > times[leader] ? reason : leader;
    }
    return function_name(profile, leader);
}

static struct missing_stacks find_missing_stacks(const struct answer *answer)
{
    const struct stack_quality *running = &answer->coverage.running;
    const struct stack_quality *waiting = &answer->coverage.waiting;
    /* The little CPU time of a program that mostly sleeps is not worth advice. */
    if (running->missing > 0 &&
        running->missing >= MISSING_SHARE * fmax(running->total, answer->tasks.wall / 10))
        return (struct missing_stacks){leading_reason(answer, true), true};
    if (waiting->missing > 0 &&
        waiting->missing >= MISSING_SHARE * (waiting->total + running->total))
        return (struct missing_stacks){leading_reason(answer, false), false};
    return (struct missing_stacks){NULL};
}

static void work_out_totals(struct answer *answer)
{
    const struct profile *profile = answer->profile;
    answer->tasks = tasks_measure(profile, &answer->targets);
    answer->functions = time_by_function(profile, answer->weights);
    answer->libraries = time_by_library(profile, answer->functions);
    FOR_EACH(const struct library_time, library, answer->libraries)
        answer->running += library->running;
    answer->stalls = find_stalls(&answer->waiting);
    answer->ranks = rank_times(profile);
    answer->missing = find_missing_stacks(answer);
}

struct answer *answer_create(const struct profile *profile, unsigned extras)
{
    struct answer *answer = g_new0(struct answer, 1);
    answer->profile = profile;
    answer->weights = profile_stack_weights(profile);
    answer->attribution = attribution_create(profile, answer->weights);
    answer->labels = process_labels(profile);
    answer->targets = targets_find(profile, answer->labels);

    answer->advice = advice_create(&answer->attribution, answer->labels, answer->weights);
    answer->path = path_parties_create(&answer->attribution, answer->labels, &answer->targets);
    answer->path_steps = extras & WITH_PATH_STEPS ? path_steps(&answer->attribution) : NULL;
    answer->waiting = waiting_create(&answer->attribution, answer->weights);
    answer->gaps = sample_gaps(profile);
    answer->markers = extras & WITH_MARKERS ? marker_statistics(profile) : NULL;
    answer->memory = memory_use_create(profile);
    answer->files = file_study_create(profile);
    answer->coverage = profile_coverage(profile, answer->weights);
    if (extras & WITH_TOTALS)
        work_out_totals(answer);
    return answer;
}

void answer_destroy(struct answer *answer)
{
    GArray *tables[] = {answer->labels, answer->path_steps, answer->functions, answer->libraries,
                        answer->stalls, answer->gaps,       answer->ranks,     answer->markers};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        g_clear_pointer(&tables[i], g_array_unref);
    targets_clear(&answer->targets);
    tasks_clear(&answer->tasks);
    advice_clear(&answer->advice);
    path_parties_clear(&answer->path);
    waiting_clear(&answer->waiting);
    memory_use_clear(&answer->memory);
    file_study_clear(&answer->files);
    attribution_clear(&answer->attribution);
    g_free(answer->weights);
    g_free(answer);
}
