#include "read/answer/path_steps.h"

#include "read/answer/hotspots.h"
#include "read/formats/json_writer.h"
#include "read/path/samples.h"
#include "read/path/walk.h"

struct step_maker {
    const struct profile *profile;
    const struct profile_thread *thread;
    double *times; /* by function; all 0 between steps */
    GArray *steps;
};

static uint32_t leading_stack(const struct step_maker *maker, const struct profile_sample *first,
                              const struct profile_sample *end)
{
    uint32_t stack = first->stack;
    double most = 0;
    for (const struct profile_sample *sample = first; sample < end; sample++) {
        double time = maker->times[hotspots_function(maker->profile, sample->stack)] +=
            sample->weight;
        stack = time > most ? sample->stack : stack;
        most = fmax(most, time);
    }
    for (const struct profile_sample *sample = first; sample < end; sample++)
        maker->times[hotspots_function(maker->profile, sample->stack)] = 0;
    return stack;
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
    step.stack = leading_stack(maker, first, sample);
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

GArray *path_steps(const struct profile *profile)
{
    g_autofree double *times = g_new0(double, profile->functions->len + 1);
    GArray *steps = g_array_new(false, false, sizeof(struct path_step));
    FOR_EACH(const struct profile_thread, thread, profile->threads) {
        struct step_maker maker = {profile, thread, times, steps};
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

static void write_step(yajl_gen json, const struct profile *profile, const struct path_step *step)
{
    const struct profile_wake *wake = step->wake;
    json_begin_object(json, NULL);
    json_put_number(json, "pid", profile_process_at(profile, step->thread->process)->pid);
    json_put_number(json, "tid", step->thread->tid);
    json_put_time(json, "start_ms", step->start - profile->meta.start);
    json_put_time(json, "ms", step->end - step->start);
    json_put_string(json, "state", thread_state_name(step->state));
    json_put_string(json, "function",
                    profile_function_at(profile, hotspots_function(profile, step->stack))->name);
    json_put_number(json, "woken_by", wake && wake->waker_tid ? (double)wake->waker_tid : NAN);
    json_put_string(json, "cause", wake ? wake_kind_name(wake->kind) : NULL);
    json_end_object(json);
}

void write_path_json(yajl_gen json, const struct profile *profile)
{
    if (!profile_has_path(profile)) {
        json_put_null(json, "critical_path");
        return;
    }
    g_autoptr(GArray) steps = path_steps(profile);
    double length = 0, explained = 0;
    FOR_EACH(const struct path_step, step, steps) {
        length += step->end - step->start;
        explained += step->explained;
    }
    json_begin_object(json, "critical_path");
    json_put_time(json, "ms", length);
    json_put_time(json, "explained_ms", fmin(explained, length));
    json_begin_array(json, "steps");
    FOR_EACH(const struct path_step, step, steps)
        write_step(json, profile, step);
    json_end_array(json);
    json_end_object(json);
}
