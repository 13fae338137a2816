#include "read/profile/totals.h"

#include <math.h>
#include <string.h>

double *profile_stack_weights(const struct profile *profile)
{
    double *weights = g_new0(double, profile->stacks->len + 1);
    FOR_EACH(const struct profile_thread, thread, profile->threads) {
        FOR_EACH(const struct profile_sample, sample, thread->samples)
            weights[sample->stack] += sample->weight;
    }
    return weights;
}

double profile_whole_weight(const struct profile *profile, const double *stack_weights)
{
    double whole = 0;
    for (uint32_t stack = 0; stack < profile->stacks->len; stack++)
        whole += stack_weights[stack];
    return whole;
}

void state_times_add_thread(struct state_times *times, const struct profile *profile,
                            const struct profile_thread *thread)
{
    if (thread->pooled_times) {
        for (int state = 0; state < STATE_COUNT; state++) {
            times->in[state] += thread->pooled_times[state];
            times->total += thread->pooled_times[state];
        }
        return;
    }
    FOR_EACH(const struct profile_sample, sample, thread->samples) {
        times->in[profile_stack_state(profile, sample->stack)] += sample->weight;
        times->total += sample->weight;
    }
}

double thread_cpu_time(const struct profile_thread *thread)
{
    double total = NAN;
    FOR_EACH(const struct profile_sample, sample, thread->samples) {
        if (!isnan(sample->cpu))
            total = isnan(total) ? sample->cpu : total + sample->cpu;
    }
    return total;
}

double sample_cpu_time(const struct profile *profile, const struct profile_sample *sample)
{
    if (!profile->meta.has_states)
        return fmax(sample->cpu, 0);
    return profile_stack_state(profile, sample->stack) == STATE_RUNNING ? sample->weight : 0;
}

enum root_kind {
    ROOT_WHOLE,
    ROOT_TRUNCATED,
    ROOT_MISSING
};

static enum root_kind classify_root(const char *name)
{
    if (!strcmp(name, FRAME_TRUNCATED))
        return ROOT_TRUNCATED;
    return strcmp(name, FRAME_NO_STACK) == 0 ? ROOT_MISSING : ROOT_WHOLE;
}

struct coverage profile_coverage(const struct profile *profile, const double *stack_weights)
{
    struct coverage coverage = {0};
    g_autofree uint8_t *roots = g_new0(uint8_t, profile->stacks->len + 1);
    for (uint32_t stack = 0; stack < profile->stacks->len; stack++) {
        uint32_t parent = profile_stack_at(profile, stack)->parent;
        roots[stack] = parent == PROFILE_NONE
                           ? classify_root(profile_leaf_function(profile, stack)->name)
                           : roots[parent];
        if (stack_weights[stack] == 0)
            continue;
        bool is_running = profile_stack_state(profile, stack) == STATE_RUNNING;
        struct stack_quality *quality = is_running ? &coverage.running : &coverage.waiting;
        double *parts[] = {&quality->whole, &quality->truncated, &quality->missing};
        bool is_estimated =
            roots[stack] != ROOT_MISSING && profile_stack_is_estimated(profile, stack);
        *(is_estimated ? &quality->estimated : parts[roots[stack]]) += stack_weights[stack];
        quality->total += stack_weights[stack];
    }
    return coverage;
}

char *stack_quality_text(const struct stack_quality *quality)
{
    if (quality->total <= 0)
        return g_strdup("none");
    double percent = 100 / quality->total;
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%.1f%% whole stacks", quality->whole * percent);
    if (quality->truncated * percent >= 0.05)
        g_string_append_printf(text, ", %.1f%% truncated", quality->truncated * percent);
    if (quality->estimated * percent >= 0.05)
        g_string_append_printf(text, ", %.1f%% estimated", quality->estimated * percent);
    if (quality->missing * percent >= 0.05)
        g_string_append_printf(text, ", %.1f%% without a stack", quality->missing * percent);
    return g_string_free(text, false);
}
