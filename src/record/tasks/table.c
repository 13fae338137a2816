#include "record/tasks/table.h"

#include "common/base/clock.h"

static const struct thread_info *table_thread(const struct tasks *tasks, int32_t tid)
{
    return g_hash_table_lookup(tasks->threads, GINT_TO_POINTER(tid));
}

struct thread *table_living_thread(const struct tasks *tasks, int32_t tid)
{
    const struct thread_info *info = table_thread(tasks, tid);
    return info && info->end == TIME_NEVER ? (struct thread *)info : NULL;
}

struct process *table_living_process(const struct tasks *tasks, int32_t pid)
{
    const struct process_info *info = g_hash_table_lookup(tasks->processes, GINT_TO_POINTER(pid));
    return info && info->end == TIME_NEVER ? (struct process *)info : NULL;
}

void table_tell_process(const struct tasks *tasks, const struct process *process,
                        enum task_change change, const struct event *cause)
{
    event_emit(&tasks->next,
               &(struct event){EVENT_PROCESS, cause->origin, cause->time, process->info.pid,
                               .change = {change}, .process = &process->info});
}

void table_tell_thread(const struct tasks *tasks, const struct thread *thread,
                       enum task_change change, const struct event *cause)
{
    const struct thread_info *info = &thread->info;
    event_emit(&tasks->next, &(struct event){EVENT_THREAD, cause->origin, cause->time,
                                             info->process->pid, info->tid, .change = {change},
                                             .process = info->process, .thread = info});
}

void process_set_arguments(struct process *process, const void *bytes, size_t size)
{
    g_free(process->info.arguments);
    process->info.arguments = g_memdup2(bytes, size);
    process->info.arguments_size = size;
}

struct process *table_add_process(struct tasks *tasks, const struct event *start)
{
    struct process *process = g_new0(struct process, 1);
    process->info = (struct process_info){
        .serial = ++tasks->last_serial,
        .pid = start->pid,
        .parent_pid = start->start.parent_pid,
        .start = start->time,
        .end = TIME_NEVER,
        .existed = start->start.existed,
    };
    /* A process found in /proc may have made any number of execs since it was forked. */
    const struct process *parent = table_living_process(tasks, start->start.parent_pid);
    if (parent && !start->start.existed && start->origin != ORIGIN_PROC) {
        process_set_arguments(process, parent->info.arguments, parent->info.arguments_size);
        process->info.has_runtime = parent->info.has_runtime;
        process->info.obstacle = parent->info.obstacle;
        process->info.quota = parent->info.quota;
    }
    g_hash_table_insert(tasks->processes, GINT_TO_POINTER(start->pid), process);
    tasks->living_processes++;
    table_tell_process(tasks, process, TASK_STARTED, start);
    return process;
}

static const struct thread_info *creator_of(const struct tasks *tasks, const struct event *start)
{
    const struct thread_info *creator = table_thread(tasks, start->start.parent_tid);
    int32_t likeliest = start->tid == start->pid ? start->start.parent_pid : start->pid;
    return creator ? creator : table_thread(tasks, likeliest);
}

struct thread *table_add_thread(struct tasks *tasks, struct process *process,
                                const struct event *start)
{
    const struct thread_info *creator = creator_of(tasks, start);
    const struct thread_info *named_creator = table_thread(tasks, start->start.parent_tid);
    struct thread *thread = g_new0(struct thread, 1);
    thread->info = (struct thread_info){
        .serial = ++tasks->last_serial,
        .process = &process->info,
        .tid = start->tid,
        .creator = named_creator                                      ? named_creator->serial
                   : creator && creator->process->threads.length == 1 ? creator->serial
                                                                      : 0,
        .start = MAX(start->time, process->info.start),
        .end = TIME_NEVER,
        .existed = start->start.existed,
        .name = g_strdup(start->start.name ? start->start.name
                         : creator         ? creator->name
                                           : ""),
        .has_timer =
            start->origin == ORIGIN_RUNTIME || start->tid == start->pid || start->start.existed,
        .has_switches = start->origin == ORIGIN_PERF && !tasks->switches_are_broken,
    };
    thread->heard_at = thread->info.start;
    thread->in_process.data = thread->in_table.data = thread;
    g_queue_push_tail_link(&process->info.threads, &thread->in_process);
    g_queue_push_tail_link(&tasks->living, &thread->in_table);
    process->thread_records++;
    g_hash_table_insert(tasks->threads, GINT_TO_POINTER(start->tid), thread);
    table_tell_thread(tasks, thread, TASK_STARTED, start);
    return thread;
}

void table_end_thread(struct tasks *tasks, struct thread *thread, const struct event *cause)
{
    struct process *process = process_of(thread);
    uint64_t settled = thread->info.has_switches ? tasks->settled_at : 0;
    thread->info.end = MAX(cause->time, MAX(thread->heard_at, settled));
    g_queue_unlink(&process->info.threads, &thread->in_process);
    g_queue_unlink(&tasks->living, &thread->in_table);
    g_queue_push_tail_link(&tasks->dead, &thread->in_table);
    table_tell_thread(tasks, thread, TASK_ENDED, cause);

    if (g_queue_is_empty(&process->info.threads)) {
        process->info.end = thread->info.end;
        tasks->living_processes--;
        table_tell_process(tasks, process, TASK_ENDED, cause);
    }
}

static void forget_id(GHashTable *table, int32_t id, const void *task)
{
    if (g_hash_table_lookup(table, GINT_TO_POINTER(id)) == task)
        g_hash_table_remove(table, GINT_TO_POINTER(id));
}

/* Frees the first thread of a queue, and its process along with the last one. */
static void release_first(struct tasks *tasks, GQueue *threads)
{
    struct thread *thread = g_queue_pop_head_link(threads)->data;
    struct process *process = process_of(thread);
    forget_id(tasks->threads, thread->info.tid, thread);
    g_free(thread->info.name);
    g_free((char *)thread->info.priority.cpus);
    g_free(thread);
    if (--process->thread_records)
        return;

    forget_id(tasks->processes, process->info.pid, process);
    g_free(process->info.name);
    g_free(process->info.type);
    g_free(process->info.arguments);
    g_bytes_unref(process->next_arguments);
    g_free(process);
}

void table_forget_ended_before(struct tasks *tasks, uint64_t time)
{
    const struct thread *oldest;
    while ((oldest = g_queue_peek_head(&tasks->dead)) && oldest->info.end < time)
        release_first(tasks, &tasks->dead);
}

void table_clear(struct tasks *tasks)
{
    table_forget_ended_before(tasks, TIME_NEVER);
    while (tasks->living.length)
        release_first(tasks, &tasks->living);
}
