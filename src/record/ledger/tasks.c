/* Reconciles what perf events, the runtime and /proc each say about births, execs and deaths. */
#include "record/ledger/tasks.h"

#include <string.h>

#include "common/base/clock.h"

/* /proc lists a task for a moment after its end, and gives its birth only roughly. */
#define PROC_UNCERTAINTY (100 * MILLISECOND)

struct thread_info *ledger_thread(const struct ledger *ledger, int32_t tid)
{
    return g_hash_table_lookup(ledger->threads, GINT_TO_POINTER(tid));
}

struct process_info *ledger_process(const struct ledger *ledger, int32_t pid)
{
    return g_hash_table_lookup(ledger->processes, GINT_TO_POINTER(pid));
}

struct thread *tasks_living_thread(const struct ledger *ledger, int32_t tid)
{
    struct thread_info *info = ledger_thread(ledger, tid);
    return info && info->end == TIME_NEVER ? (struct thread *)info : NULL;
}

struct process *tasks_living_process(const struct ledger *ledger, int32_t pid)
{
    struct process_info *info = ledger_process(ledger, pid);
    return info && info->end == TIME_NEVER ? (struct process *)info : NULL;
}

static void tell_process(struct ledger *ledger, struct process *process, enum task_change change)
{
    ledger->observer.process(ledger->observer.context, &process->info, change);
}

static void tell_thread(struct ledger *ledger, struct thread *thread, enum task_change change)
{
    ledger->observer.thread(ledger->observer.context, &thread->info, change);
}

/* Returns whether that was a change. */
static bool replace_text(char **text, const char *value)
{
    if (g_strcmp0(*text, value) == 0)
        return false;
    char *copy = g_strdup(value);
    g_free(*text);
    *text = copy;
    return true;
}

static void replace_arguments(struct process *process, const void *bytes, size_t size)
{
    g_free(process->info.arguments);
    process->info.arguments = g_memdup2(bytes, size);
    process->info.arguments_size = size;
}

static struct process *start_process(struct ledger *ledger, const struct event *event)
{
    struct process *process = g_new0(struct process, 1);
    process->info = (struct process_info){
        .serial = ++ledger->last_serial,
        .pid = event->pid,
        .parent_pid = event->start.parent_pid,
        .start = event->time,
        .end = TIME_NEVER,
        .existed = event->start.existed,
    };
    /* A process found in /proc may have made any number of execs since it was forked. */
    const struct process *parent = tasks_living_process(ledger, event->start.parent_pid);
    if (parent && !event->start.existed && event->origin != ORIGIN_PROC) {
        replace_arguments(process, parent->info.arguments, parent->info.arguments_size);
        process->info.has_runtime = parent->info.has_runtime;
        process->info.quota = parent->info.quota;
        process->unsampled = g_strdup(parent->unsampled);
    }
    g_hash_table_insert(ledger->processes, GINT_TO_POINTER(event->pid), process);
    ledger->living_processes++;
    tell_process(ledger, process, TASK_STARTED);
    return process;
}

static const char *name_at_birth(const struct ledger *ledger, const struct event *event)
{
    if (event->start.name)
        return event->start.name;
    const struct thread_info *creator = ledger_thread(ledger, event->start.parent_tid);
    if (!creator)
        creator =
            ledger_thread(ledger, event->tid == event->pid ? event->start.parent_pid : event->pid);
    return creator ? creator->name : "";
}

static struct thread *add_thread(struct ledger *ledger, struct process *process,
                                 const struct event *event)
{
    struct thread *thread = g_new0(struct thread, 1);
    thread->info = (struct thread_info){
        .serial = ++ledger->last_serial,
        .process = &process->info,
        .tid = event->tid,
        .start = MAX(event->time, process->info.start),
        .end = TIME_NEVER,
        .name = g_strdup(name_at_birth(ledger, event)),
        .has_switches = event->origin == ORIGIN_PERF && !ledger->switches_are_broken,
    };
    timeline_init(&thread->account.timeline, thread->info.start, event->start.existed,
                  thread->info.has_switches, ledger->options.grain);
    thread->in_process.data = thread->in_ledger.data = thread;
    g_queue_push_tail_link(&process->threads, &thread->in_process);
    g_queue_push_tail_link(&ledger->living, &thread->in_ledger);
    process->thread_records++;
    g_hash_table_insert(ledger->threads, GINT_TO_POINTER(event->tid), thread);
    tell_thread(ledger, thread, TASK_STARTED);
    return thread;
}

static void start_thread(struct ledger *ledger, const struct event *event)
{
    bool perf_tells_it = ledger->options.has_perf && !ledger->switches_are_broken;
    if (event->origin == ORIGIN_RUNTIME && perf_tells_it)
        return;
    const struct thread_info *known = ledger_thread(ledger, event->tid);
    uint64_t doubt = event->origin == ORIGIN_PERF ? 0 : PROC_UNCERTAINTY;
    if (known && excess(event->time, doubt) <= known->end)
        return;

    struct process *process = tasks_living_process(ledger, event->pid);
    if (!process && event->tid != event->pid && !event->start.existed)
        return;
    add_thread(ledger, process ? process : start_process(ledger, event), event);
}

static void end_thread(struct ledger *ledger, struct thread *thread, const struct event *event)
{
    struct timeline *timeline = &thread->account.timeline;
    struct process *process = (struct process *)thread->info.process;
    if (event->origin == ORIGIN_PERF)
        timeline_seen_running(timeline, event->time, -1);
    /* Whatever ends a whole process or image leaves its sleepers asleep until then. */
    bool slept_to_the_end = timeline->current == PART_BLOCKED && event->origin == ORIGIN_RUNTIME;
    bool just_read = event->time < timeline->read_at + timeline->grain;
    bool is_exact =
        timeline->has_switches ? event->origin == ORIGIN_PERF : slept_to_the_end || just_read;
    timeline_close(timeline, event->time, is_exact);
    thread->info.end = timeline->since;

    g_queue_unlink(&process->threads, &thread->in_process);
    g_queue_unlink(&ledger->living, &thread->in_ledger);
    g_queue_push_tail_link(&ledger->dead, &thread->in_ledger);
    tell_thread(ledger, thread, TASK_ENDED);

    if (g_queue_is_empty(&process->threads)) {
        process->info.end = thread->info.end;
        ledger->living_processes--;
        tell_process(ledger, process, TASK_ENDED);
    }
}

/* The runtime hears of an end a little before it happens, so the kernel's record is better. */
static void end_unless_perf_will(struct ledger *ledger, struct thread *thread,
                                 const struct event *event)
{
    if (thread && !(thread->info.has_switches && event->origin == ORIGIN_RUNTIME))
        end_thread(ledger, thread, event);
}

static void end_threads_except(struct ledger *ledger, struct process *process,
                               const struct thread *survivor, const struct event *event)
{
    for (GList *link = process->threads.head, *next; link; link = next) {
        next = link->next;
        if (link->data != survivor)
            end_unless_perf_will(ledger, link->data, event);
    }
}

static void begin_image(struct ledger *ledger, struct process *process, const struct event *event)
{
    /* A thread other than the first takes over its id when it execs. */
    struct thread *survivor = tasks_living_thread(ledger, event->pid);
    if (!survivor) {
        struct event start = {.origin = event->origin,
                              .time = event->time,
                              .pid = event->pid,
                              .tid = event->pid,
                              .start = {.existed = true}};
        survivor = add_thread(ledger, process, &start);
    }
    if (process->threads.length > 1)
        timeline_rebase(&survivor->account.timeline, event->time);
    end_threads_except(ledger, process, survivor, event);
    if (event->origin == ORIGIN_PERF)
        timeline_seen_running(&survivor->account.timeline, event->time, -1);

    process->info.exec_time = event->time;
    process->info.has_runtime = process->has_runtime_arguments = false;
    g_clear_pointer(&process->unsampled, g_free);
    replace_text(&process->info.name, event->text);
    g_autoptr(GBytes) expected = g_steal_pointer(&process->next_arguments);
    replace_arguments(process, expected ? g_bytes_get_data(expected, NULL) : NULL,
                      expected ? g_bytes_get_size(expected) : 0);
    tell_process(ledger, process, TASK_EXECED);
    if (replace_text(&survivor->info.name, event->text))
        tell_thread(ledger, survivor, TASK_CHANGED);
}

static bool repeats_current_image(const struct process *process, const struct event *event)
{
    return process->info.exec_time && event->time < process->info.exec_time + PROC_UNCERTAINTY &&
           g_strcmp0(process->info.name, event->text) == 0;
}

static void accept_exec(struct ledger *ledger, struct process *process, const struct event *event)
{
    const struct thread *any = g_queue_peek_head(&process->threads);
    switch (event->origin) {
    case ORIGIN_PERF:
        process->awaits_runtime_exec = !process->awaits_kernel_exec;
        process->awaits_kernel_exec = false;
        break;
    case ORIGIN_PROC:
        if (process->info.has_runtime || repeats_current_image(process, event))
            return;
        process->awaits_runtime_exec = true;
        break;
    case ORIGIN_RUNTIME:
        if (process->awaits_runtime_exec) {
            process->awaits_runtime_exec = false;
            return;
        }
        process->awaits_kernel_exec = any->info.has_switches;
        if (process->awaits_kernel_exec)
            return;
        break;
    }
    begin_image(ledger, process, event);
}

void ledger_expect_exec(struct ledger *ledger, int32_t pid, const struct event_arguments *arguments)
{
    struct process *process = tasks_living_process(ledger, pid);
    if (process) {
        g_bytes_unref(process->next_arguments);
        process->next_arguments = g_bytes_new(arguments->bytes, arguments->size);
    }
}

static void accept_arguments(struct ledger *ledger, struct process *process,
                             const struct event *event)
{
    bool from_runtime = event->origin == ORIGIN_RUNTIME;
    if (from_runtime && process->awaits_kernel_exec) {
        ledger_expect_exec(ledger, event->pid, &event->arguments);
    } else if (from_runtime ? !process->has_runtime_arguments : !process->info.arguments) {
        process->has_runtime_arguments = from_runtime;
        replace_arguments(process, event->arguments.bytes, event->arguments.size);
        tell_process(ledger, process, TASK_CHANGED);
    }
}

static void accept_priority(struct ledger *ledger, struct thread *thread, const struct event *event)
{
    struct event_priority *known = &thread->info.priority;
    const struct event_priority *seen = &event->priority;
    bool is_first = thread->info.priority_time == 0;
    if (!is_first && priority_equal(known, seen))
        return;
    g_free((char *)known->cpus);
    *known = *seen;
    known->cpus = g_strdup(seen->cpus);
    thread->info.priority_time = is_first ? thread->info.start : event->time;
    tell_thread(ledger, thread, TASK_CHANGED);
}

/* Details may come after the process's end. Returns whether it changed. */
static bool accept_detail(struct process *process, const struct event *event)
{
    struct process_info *info = &process->info;
    switch (event->type) {
    case EVENT_PROCESS_NAME:
        return replace_text(&info->name, event->text);
    case EVENT_PROCESS_TYPE:
        return replace_text(&info->type, event->text);
    case EVENT_EXIT_STATUS:
        if (info->has_wait_status && info->wait_status == event->wait_status)
            return false;
        info->has_wait_status = true;
        info->wait_status = event->wait_status;
        return true;
    case EVENT_QUOTA:
        info->quota = event->quota;
        return true;
    case EVENT_SAMPLER:
        if (!process->awaits_kernel_exec) {
            info->has_runtime = !event->text;
            replace_text(&process->unsampled, event->text);
        }
        return false;
    default:
        return false;
    }
}

void tasks_accept(struct ledger *ledger, const struct event *event)
{
    struct thread *thread = tasks_living_thread(ledger, event->tid);
    struct process *process = (struct process *)ledger_process(ledger, event->pid);
    bool process_lives = process && process->info.end == TIME_NEVER;

    switch (event->type) {
    case EVENT_THREAD_START:
        start_thread(ledger, event);
        break;
    case EVENT_THREAD_END:
        end_unless_perf_will(ledger, thread, event);
        break;
    case EVENT_PROCESS_END:
        if (process_lives)
            end_threads_except(ledger, process, NULL, event);
        break;
    case EVENT_EXEC:
        if (process_lives)
            accept_exec(ledger, process, event);
        break;
    case EVENT_ARGUMENTS:
        if (process)
            accept_arguments(ledger, process, event);
        break;
    case EVENT_THREAD_NAME:
        if (thread && replace_text(&thread->info.name, event->text))
            tell_thread(ledger, thread, TASK_CHANGED);
        break;
    case EVENT_PRIORITY:
        if (thread)
            accept_priority(ledger, thread, event);
        break;
    default:
        if (process && accept_detail(process, event))
            tell_process(ledger, process, TASK_CHANGED);
    }
}

static void forget_id(GHashTable *table, int32_t id, const void *task)
{
    if (g_hash_table_lookup(table, GINT_TO_POINTER(id)) == task)
        g_hash_table_remove(table, GINT_TO_POINTER(id));
}

void tasks_release(struct ledger *ledger, struct thread *thread)
{
    struct process *process = (struct process *)thread->info.process;
    forget_id(ledger->threads, thread->info.tid, thread);
    if (!thread->is_settled)
        account_deinit(&thread->account);
    g_free(thread->info.name);
    g_free((char *)thread->info.priority.cpus);
    g_free(thread);
    if (--process->thread_records)
        return;

    forget_id(ledger->processes, process->info.pid, process);
    g_free(process->info.name);
    g_free(process->info.type);
    g_free(process->info.arguments);
    g_free(process->unsampled);
    g_bytes_unref(process->next_arguments);
    g_free(process);
}
