#include "read/answer/tasks.h"

#include <math.h>

#include "read/answer/grouping.h"

void task_times_add(struct task_times *sum, const struct task_times *part)
{
    for (int state = 0; state < STATE_COUNT; state++)
        sum->states.in[state] += part->states.in[state];
    sum->states.total += part->states.total;
    if (!isnan(part->cpu))
        sum->cpu = fmax(sum->cpu, 0) + part->cpu;
    sum->samples += part->samples;
}

static void add_busy_time(struct tasks *tasks, const struct profile *profile,
                          const struct profile_thread *thread)
{
    double width = tasks->wall / BUSY_BINS;
    FOR_EACH(const struct profile_sample, sample, thread_timed_samples(thread)) {
        double share = sample_cpu_time(profile, sample) / sample->weight;
        double start = (sample->time - profile->meta.start) / width;
        double end = fmin(start + sample->weight / width, BUSY_BINS);
        if (!(share > 0 && start < end))
            continue;
        for (int bin = fmax(start, 0); bin < end; bin++)
            tasks->busy_cpus[bin] += share * (fmin(end, bin + 1) - fmax(start, bin));
    }
}

static GArray *time_targets(const struct profile *profile, const struct targets *targets,
                            const struct task_times *by_thread)
{
    GArray *rows = array_of(struct target_time);
    FOR_EACH(const struct target, target, targets->rows) {
        const struct profile_process *process = profile_process_at(profile, target->process);
        struct target_time row = {target, profile_lifetime(profile, process->start, process->end)};
        g_array_append_val(rows, row);
    }
    FOR_EACH(const struct profile_thread, thread, profile->threads) {
        uint32_t index = targets->by_process[thread->process];
        double cpu = by_thread++->cpu;
        if (index == PROFILE_NONE)
            continue;
        g_array_index(rows, struct target_time, index).cpu += cpu;
        g_array_index(rows, struct target_time, index).processes += thread->is_main;
    }
    return LARGEST_FIRST(rows, struct target_time, lifetime);
}

struct tasks tasks_measure(const struct profile *profile, const struct targets *targets)
{
    bool has_states = profile->meta.has_states;
    struct tasks tasks = {profile_lifetime(profile, NAN, NAN), .all.cpu = NAN,
                          .by_thread = g_new0(struct task_times, profile->threads->len + 1)};
    FOR_EACH(const struct profile_range, pause, profile->pauses)
        tasks.paused += has_states ? profile_lifetime(profile, pause->start, pause->end) : 0;
    struct task_times *times = tasks.by_thread;
    FOR_EACH(const struct profile_thread, thread, profile->threads) {
        state_times_add_thread(&times->states, profile, thread);
        times->cpu = has_states ? times->states.in[STATE_RUNNING] : thread_cpu_time(thread);
        times->samples = has_states ? NAN : (double)thread->samples->len;
        task_times_add(&tasks.all, times++);
        add_busy_time(&tasks, profile, thread);
    }
    tasks.targets = time_targets(profile, targets, tasks.by_thread);
    return tasks;
}

void tasks_clear(struct tasks *tasks)
{
    g_free(tasks->by_thread);
    g_clear_pointer(&tasks->targets, g_array_unref);
}
