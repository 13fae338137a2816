/* Decides whose word counts, where several sources tell of the same task. */
#include "record/tasks/tasks.h"

#include "common/base/clock.h"
#include "common/proc/proc.h"
#include "record/tasks/table.h"

/* /proc lists a task for a moment after its end, and gives its birth only roughly. */
#define PROC_UNCERTAINTY (100 * MILLISECOND)

/* How long a dead task is kept for its exit status, and to recognise repeats of its birth. */
#define LINGER SECOND

struct tasks *tasks_create(bool has_perf, struct event_sink next)
{
    struct tasks *tasks = g_new(struct tasks, 1);
    *tasks = (struct tasks){next, g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL),
                            .has_perf = has_perf};
    return tasks;
}

void tasks_destroy(struct tasks *tasks)
{
    table_clear(tasks);
    g_hash_table_unref(tasks->threads);
    g_hash_table_unref(tasks->processes);
    g_free(tasks);
}

const struct thread_info *tasks_thread(const struct tasks *tasks, int32_t tid)
{
    return g_hash_table_lookup(tasks->threads, GINT_TO_POINTER(tid));
}

const struct process_info *tasks_process(const struct tasks *tasks, int32_t pid)
{
    return g_hash_table_lookup(tasks->processes, GINT_TO_POINTER(pid));
}

unsigned tasks_living_processes(const struct tasks *tasks)
{
    return tasks->living_processes;
}

unsigned tasks_living_threads(const struct tasks *tasks)
{
    return tasks->living.length;
}

/* Returns whether that was a change. */
static bool replace_text(char **text, const char *value)
{
    if (g_strcmp0(*text, value) == 0)
        return false;
    g_free(*text);
    *text = g_strdup(value);
    return true;
}

/* On a busy machine, /proc lists a task long before it has run and can say where it came from. */
static void complete_birth(struct tasks *tasks, struct thread *thread, const struct event *event)
{
    struct process_info *process = thread->info.process;
    const struct thread_info *creator = tasks_thread(tasks, event->start.parent_tid);
    const struct process_info *parent = tasks_process(tasks, event->start.parent_pid);
    thread->info.has_timer = true;
    if (thread->info.existed)
        return;
    if (parent && parent != process && !process->exec_time) {
        process->has_runtime = parent->has_runtime;
        process->obstacle = parent->obstacle;
    }
    if (creator && !thread->info.creator) {
        thread->info.creator = creator->serial;
        table_tell_thread(tasks, thread, TASK_CHANGED, event);
    }
}

static void start_thread(struct tasks *tasks, const struct event *event)
{
    if (event->origin == ORIGIN_RUNTIME && tasks->has_perf && !tasks->switches_are_broken)
        return;
    const struct thread_info *known = tasks_thread(tasks, event->tid);
    if (known && known->end == TIME_NEVER && event->origin == ORIGIN_RUNTIME)
        complete_birth(tasks, (struct thread *)known, event);
    uint64_t doubt = event->origin == ORIGIN_PERF ? 0 : PROC_UNCERTAINTY;
    if (known && excess(event->time, doubt) <= known->end)
        return;

    struct process *process = table_living_process(tasks, event->pid);
    if (process || event->tid == event->pid || event->start.existed)
        table_add_thread(tasks, process ? process : table_add_process(tasks, event), event);
}

/* The runtime hears of an end before it happens, and the poller after. A reaped process is gone. */
static void end_unless_perf_will(struct tasks *tasks, struct thread *thread,
                                 const struct event *event)
{
    bool is_reaped = event->type == EVENT_PROCESS_END && event->origin == ORIGIN_PROC;
    if (!thread->info.has_switches || event->origin == ORIGIN_PERF || is_reaped)
        table_end_thread(tasks, thread, event);
}

static void end_threads_except(struct tasks *tasks, const struct process *process,
                               const struct thread *survivor, const struct event *event)
{
    for (GList *link = process->info.threads.head, *next; link; link = next) {
        next = link->next;
        if (link->data != survivor)
            end_unless_perf_will(tasks, link->data, event);
    }
}

static void begin_image(struct tasks *tasks, struct process *process, const struct event *event)
{
    /* A thread other than the first takes over its id when it execs. */
    struct thread *survivor = table_living_thread(tasks, event->pid);
    if (!survivor || process_of(survivor) != process)
        survivor = table_add_thread(tasks, process,
                                    &(struct event){EVENT_THREAD_START, event->origin, event->time,
                                                    event->pid, event->pid, .start.existed = true});
    replace_text(&survivor->info.name, event->text);
    survivor->heard_at = MAX(survivor->heard_at, event->time);
    table_tell_thread(tasks, survivor, TASK_EXECED, event);
    end_threads_except(tasks, process, survivor, event);

    process->info.exec_time = event->time;
    process->info.has_runtime = process->has_runtime_arguments = false;
    process->info.obstacle = NULL;
    replace_text(&process->info.name, event->text);
    g_autoptr(GBytes) expected = g_steal_pointer(&process->next_arguments);
    process_set_arguments(process, expected ? g_bytes_get_data(expected, NULL) : NULL,
                          expected ? g_bytes_get_size(expected) : 0);
    table_tell_process(tasks, process, TASK_EXECED, event);
}

/* As far as the kernel keeps it. */
static bool has_name(const struct process *process, const char *name)
{
    return process->info.name && strncmp(process->info.name, name, TASK_NAME_SIZE - 1) == 0;
}

static bool repeats_current_image(const struct process *process, const struct event *event)
{
    return process->info.exec_time && event->time < process->info.exec_time + PROC_UNCERTAINTY &&
           has_name(process, event->text);
}

static void accept_exec(struct tasks *tasks, struct process *process, const struct event *event)
{
    const struct thread_info *any = process->info.threads.head->data;
    /* An image that was seen in /proc may never have joined, and this be a later one. */
    bool was_awaited =
        process->awaits_runtime_exec && (any->has_switches || has_name(process, event->text));
    switch (event->origin) {
    case ORIGIN_PERF:
        process->awaits_runtime_exec = !process->awaits_kernel_exec;
        process->awaits_kernel_exec = false;
        break;
    case ORIGIN_PROC:
    case ORIGIN_RECORDER: /* which has made sure that the runtime is gone */
        if (process->info.has_runtime ? event->origin == ORIGIN_PROC
                                      : repeats_current_image(process, event))
            return;
        process->awaits_runtime_exec = true;
        break;
    default:
        process->awaits_runtime_exec = false;
        if (was_awaited)
            return;
        process->awaits_kernel_exec = any->has_switches;
        if (process->awaits_kernel_exec)
            return;
        break;
    }
    begin_image(tasks, process, event);
}

static bool accept_arguments(struct process *process, const struct event *event)
{
    const struct event_arguments *arguments = &event->arguments;
    bool from_runtime = event->origin == ORIGIN_RUNTIME;
    if (event->type == EVENT_NEXT_ARGUMENTS || (from_runtime && process->awaits_kernel_exec)) {
        g_bytes_unref(process->next_arguments);
        process->next_arguments = g_bytes_new(arguments->bytes, arguments->size);
        return false;
    }
    bool is_title = event->origin == ORIGIN_RECORDER;
    if (!is_title &&
        (from_runtime ? process->has_runtime_arguments : process->info.arguments != NULL))
        return false;
    process->has_runtime_arguments = from_runtime;
    process_set_arguments(process, arguments->bytes, arguments->size);
    return true;
}

/* Details may come after the process's end. Returns whether it changed. */
static bool accept_process_detail(struct process *process, const struct event *event)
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
            if (!event->text && info->loaded_at < info->exec_time)
                info->loaded_at = event->time;
            info->has_runtime = !event->text;
            info->obstacle = g_intern_string(event->text);
        }
        return false;
    default:
        return accept_arguments(process, event);
    }
}

/* The kernel's name may be told again, and must not undo the one that a runtime has given for it.
 */
static bool accept_thread_name(struct thread *thread, const struct event *event)
{
    if (event->origin == ORIGIN_RECORDER && !*thread->superseded_name)
        g_strlcpy(thread->superseded_name, thread->info.name ?: "", sizeof thread->superseded_name);
    else if (*thread->superseded_name && g_strcmp0(thread->superseded_name, event->text) == 0)
        return false;
    else if (event->origin != ORIGIN_RECORDER)
        *thread->superseded_name = '\0';
    return replace_text(&thread->info.name, event->text);
}

static bool accept_priority(struct thread_info *thread, const struct event *event)
{
    bool is_first = thread->priority_time == 0;
    if (!is_first && priority_equal(&thread->priority, &event->priority))
        return false;
    g_free((char *)thread->priority.cpus);
    thread->priority = event->priority;
    thread->priority.cpus = g_strdup(event->priority.cpus);
    thread->priority_time = is_first ? thread->start : event->time;
    return true;
}

/* A thread is polled from a break in the records to the first reading after one of its switches. */
static void follow_switches(struct tasks *tasks, struct thread *thread, const struct event *event)
{
    if (event->type == EVENT_SWITCH && thread) {
        thread->saw_switch = !tasks->switches_are_broken;
    } else if (event->type == EVENT_ACCOUNTING && thread) {
        thread->info.has_switches |= thread->saw_switch;
    } else if (event->type == EVENT_SWITCHES_WHOLE) {
        tasks->switches_are_broken = false;
    } else if (event->type == EVENT_SWITCHES_BREAK) {
        tasks->switches_are_broken |= event->pid == 0;
        for (GList *link = tasks->living.head; link; link = link->next) {
            struct thread *each = link->data;
            if (event->pid == 0 || event->pid == each->info.process->pid) {
                each->info.has_switches = each->saw_switch = false;
                each->heard_at = MAX(each->heard_at, MAX(event->time, tasks->settled_at));
            }
        }
    }
}

/* Its emitter may have been born and gone between two looks, unseen by any engine. */
static const struct thread_info *thread_showing(const struct tasks *tasks,
                                                const struct event *event)
{
    const int32_t ids[] = {event->marker->target_tid, event->tid, event->pid};
    const struct thread_info *thread = NULL;
    for (size_t i = 0; !thread && i < G_N_ELEMENTS(ids); i++)
        thread = ids[i] ? tasks_thread(tasks, ids[i]) : NULL;
    return thread;
}

/* A fork that is found late, and has changed its title by then, looks from outside like an exec. */
static void note_runtime(struct process_info *process, const struct event *event)
{
    if ((event->type == EVENT_SAMPLE || event->type == EVENT_CALL) && !process->obstacle &&
        event->time > process->exec_time)
        process->has_runtime = true;
}

static void pass_on(struct tasks *tasks, const struct event *event)
{
    struct event named = *event;
    named.thread = event->type == EVENT_MARKER ? thread_showing(tasks, event)
                                               : tasks_thread(tasks, event->tid);
    named.process = named.thread && named.thread->process->pid == event->pid
                        ? named.thread->process
                        : tasks_process(tasks, event->pid);
    bool lives = named.thread && named.thread->end == TIME_NEVER && event->type != EVENT_MARKER;
    struct thread *thread = lives ? (struct thread *)named.thread : NULL;
    if (thread)
        thread->heard_at = MAX(thread->heard_at, event->time);
    follow_switches(tasks, thread, event);
    if (thread && event->origin == ORIGIN_RUNTIME)
        note_runtime(thread->info.process, event);
    if (event->type == EVENT_WAIT || event->type == EVENT_CALL || event->type == EVENT_WAKING) {
        const struct thread_info *peer = tasks_thread(tasks, event->wait.peer_tid);
        named.wait.peer = peer ? peer->serial : 0;
    }
    event_emit(&tasks->next, &named);
}

void tasks_accept(void *stage, const struct event *event)
{
    struct tasks *tasks = stage;
    struct thread *thread;
    struct process *process;
    switch (event->type) {
    case EVENT_THREAD_START:
        start_thread(tasks, event);
        break;
    case EVENT_THREAD_END:
        if ((thread = table_living_thread(tasks, event->tid)))
            end_unless_perf_will(tasks, thread, event);
        break;
    case EVENT_PROCESS_END:
        if ((process = table_living_process(tasks, event->pid)))
            end_threads_except(tasks, process, NULL, event);
        break;
    case EVENT_EXEC:
        if ((process = table_living_process(tasks, event->pid)))
            accept_exec(tasks, process, event);
        break;
    case EVENT_THREAD_NAME:
    case EVENT_PRIORITY:
        thread = table_living_thread(tasks, event->tid);
        if (thread && (event->type == EVENT_THREAD_NAME ? accept_thread_name(thread, event)
                                                        : accept_priority(&thread->info, event)))
            table_tell_thread(tasks, thread, TASK_CHANGED, event);
        break;
    case EVENT_PROCESS_NAME:
    case EVENT_PROCESS_TYPE:
    case EVENT_ARGUMENTS:
    case EVENT_NEXT_ARGUMENTS:
    case EVENT_EXIT_STATUS:
    case EVENT_QUOTA:
    case EVENT_SAMPLER:
        process = (struct process *)tasks_process(tasks, event->pid);
        thread = event->tid == event->pid ? NULL : table_living_thread(tasks, event->tid);
        if (thread && event->type == EVENT_SAMPLER)
            thread->info.obstacle = g_intern_string(event->text);
        else if (process && accept_process_detail(process, event))
            table_tell_process(tasks, process, TASK_CHANGED, event);
        break;
    case EVENT_SETTLE:
        tasks->settled_at = event->time;
        event_emit(&tasks->next, event);
        table_forget_ended_before(tasks, excess(event->time, LINGER));
        break;
    case EVENT_RESTATE:
        for (GList *link = tasks->living.head; link && event->share == SHARE_TIME;
             link = link->next)
            table_tell_thread(tasks, link->data, TASK_CHANGED, event);
        event_emit(&tasks->next, event);
        break;
    default:
        pass_on(tasks, event);
    }
}
