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

static GArray *find_commands(const struct profile *profile)
{
    g_autoptr(GHashTable) parents = g_hash_table_new(NULL, NULL);
    FOR_EACH(const struct profile_process, process, profile->processes)
        g_hash_table_add(parents, GINT_TO_POINTER(process->parent_pid));
    GArray *commands = array_of(struct command_time);
    for (uint32_t i = 0; i < profile->processes->len; i++) {
        const struct profile_process *process = profile_process_at(profile, i);
        struct command_time command = {
            i, profile_lifetime(profile, process->start, process->end),
            !isnan(process->end) && !g_hash_table_contains(parents, GINT_TO_POINTER(process->pid))};
        if (process->command)
            g_array_append_val(commands, command);
    }
    return LARGEST_FIRST(commands, struct command_time, lifetime);
}

struct tasks tasks_measure(const struct profile *profile)
{
    bool has_states = profile->meta.has_states;
    struct tasks tasks = {profile_lifetime(profile, NAN, NAN), .all.cpu = NAN,
                          .by_thread = g_new0(struct task_times, profile->threads->len + 1),
                          .commands = find_commands(profile)};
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
    return tasks;
}

void tasks_clear(struct tasks *tasks)
{
    g_free(tasks->by_thread);
    g_clear_pointer(&tasks->commands, g_array_unref);
}
