#include "read/answer/path_steps.h"

#include <math.h>

#include "read/path/samples.h"

struct step_maker {
    const struct attribution *attribution;
    const struct profile *profile;
    const struct profile_thread *thread;
    double *times; /* by function; all 0 between steps */
    GArray *steps;
};

static uint32_t leading_function(const struct step_maker *maker, const struct profile_sample *first,
                                 const struct profile_sample *end)
{
    uint32_t leader = stack_function(maker->attribution, first->stack);
    double most = 0;
    for (const struct profile_sample *sample = first; sample < end; sample++) {
        uint32_t function = stack_function(maker->attribution, sample->stack);
        double time = maker->times[function] += sample->weight;
        leader = time > most ? function : leader;
        most = fmax(most, time);
    }
    for (const struct profile_sample *sample = first; sample < end; sample++)
        maker->times[stack_function(maker->attribution, sample->stack)] = 0;
    return leader;
}

static const struct profile_wake *wait_of(const struct step_maker *maker,
                                          const struct profile_sample *sample)
{
    bool is_blocked = profile_stack_state(maker->profile, sample->stack) == STATE_BLOCKED;
    return is_blocked ? path_sample_wake(maker->thread, sample) : NULL;
}

/* Takes the samples from `first` on that make one step, and returns where they end. */
static const struct profile_sample *add_step(const struct step_maker *maker,
                                             const struct profile_sample *first,
                                             const struct profile_sample *limit)
{
    struct path_step step = {maker->thread, first->time, first->time,
                             .state = profile_stack_state(maker->profile, first->stack),
                             .wake = wait_of(maker, first)};
    const struct profile_sample *sample = first;
    for (; sample < limit && sample->time - step.end <= ROUNDING_MS; sample++) {
        bool is_alike = profile_stack_state(maker->profile, sample->stack) == step.state &&
                        wait_of(maker, sample) == step.wake;
        if (!is_alike && sample->weight > ROUNDING_MS)
            break;
        step.end = sample->time + sample->weight;
        step.explained += path_sample_explained(maker->profile, maker->thread, sample);
    }
    step.function = leading_function(maker, first, sample);
    if (step.state != STATE_BLOCKED) {
        const struct profile_wake *before =
            thread_wake_before(maker->thread, step.start + ROUNDING_MS);
        step.wake = before && before->end >= step.start - ROUNDING_MS ? before : NULL;
    }
    if (step.end - step.start > ROUNDING_MS)
        g_array_append_val(maker->steps, step);
    return sample;
}

static int compare_starts(const void *left, const void *right)
{
    const struct path_step *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

GArray *path_steps(const struct attribution *attribution)
{
    const struct profile *profile = attribution->profile;
    g_autofree double *times = g_new0(double, profile->functions->len + 1);
    GArray *steps = g_array_new(false, false, sizeof(struct path_step));
    FOR_EACH(const struct profile_thread, thread, profile->threads) {
        struct step_maker maker = {attribution, profile, thread, times, steps};
        g_autoptr(Column) samples = path_samples(profile, thread);
        const struct profile_sample *first = (void *)samples->data;
        for (size_t done = 0; done < samples->len;)
            done = add_step(&maker, first + done, first + samples->len) - first;
    }
    g_array_sort(steps, compare_starts);
    /* What rounding left between steps, or took from both. */
    for (size_t i = 1; i < steps->len; i++) {
        struct path_step *step = &g_array_index(steps, struct path_step, i - 1);
        double change = step[1].start - step->end;
        if (fabs(change) > 3 * ROUNDING_MS)
            continue;
        step->end = step[1].start;
        step->explained = step->explained > 0 ? step->explained + change : 0;
    }
    return steps;
}
