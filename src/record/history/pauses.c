#include "record/history/pauses.h"

#define LATEST_NEWS (5 * SECOND)
#define FIRST_PROCESS 1 /* its serial */

struct pause {
    uint64_t start, end;
};

struct earlier_task {
    uint64_t pause_start;
    struct process_info process; /* one of the two is zero */
    struct thread_info thread;
};

struct pauses {
    GQueue recent;            /* oldest first */
    GHashTable *earlier;      /* by serial */
    struct thread_info shown; /* the latest answer */
};

static void earlier_task_destroy(void *data)
{
    struct earlier_task *task = data;
    g_free(task->process.name);
    g_free(task->process.type);
    g_free(task->process.arguments);
    g_free(task->thread.name);
    g_free((char *)task->thread.priority.cpus);
    g_free(task);
}

struct pauses *pauses_create(void)
{
    struct pauses pauses = {.earlier =
                                g_hash_table_new_full(NULL, NULL, NULL, earlier_task_destroy)};
    return g_memdup2(&pauses, sizeof pauses);
}

void pauses_destroy(struct pauses *pauses)
{
    g_queue_clear_full(&pauses->recent, g_free);
    g_hash_table_unref(pauses->earlier);
    g_free(pauses);
}

void pauses_begin(struct pauses *pauses, uint64_t now)
{
    g_queue_push_tail(&pauses->recent,
                      g_memdup2(&(struct pause){now, TIME_NEVER}, sizeof(struct pause)));
}

void pauses_end(struct pauses *pauses, uint64_t now)
{
    ((struct pause *)g_queue_peek_tail(&pauses->recent))->end = now;
}

static gboolean is_of_pause(G_GNUC_UNUSED void *serial, void *task, void *pause)
{
    return ((struct earlier_task *)task)->pause_start <= ((struct pause *)pause)->start;
}

void pauses_forget_old(struct pauses *pauses, uint64_t now)
{
    g_autofree struct pause *forgotten = NULL;
    for (struct pause *oldest;
         (oldest = g_queue_peek_head(&pauses->recent)) && oldest->end < excess(now, LATEST_NEWS);) {
        g_free(forgotten);
        forgotten = g_queue_pop_head(&pauses->recent);
    }
    if (forgotten)
        g_hash_table_foreach_remove(pauses->earlier, is_of_pause, forgotten);
}

bool pauses_cover(const struct pauses *pauses, uint64_t start, uint64_t end)
{
    for (const GList *link = pauses->recent.tail; link; link = link->prev) {
        const struct pause *pause = link->data;
        if (pause->start <= start)
            return end <= pause->end;
    }
    return false;
}

static struct earlier_task *earlier(const struct pauses *pauses, uint32_t serial)
{
    return g_hash_table_lookup(pauses->earlier, GUINT_TO_POINTER(serial));
}

static struct earlier_task *keep(struct pauses *pauses, uint32_t serial, const struct pause *pause)
{
    struct earlier_task *task = g_new0(struct earlier_task, 1);
    task->pause_start = pause->start;
    g_hash_table_insert(pauses->earlier, GUINT_TO_POINTER(serial), task);
    return task;
}

void pauses_note(struct pauses *pauses, const struct process_info *process,
                 const struct thread_info *thread, uint64_t time)
{
    const struct pause *pause = g_queue_peek_tail(&pauses->recent);
    if (!pause || pause->end != TIME_NEVER)
        return;
    /* A recording that starts paused is still one of its command. */
    const struct earlier_task *known = earlier(pauses, process->serial);
    bool is_command = process->serial == FIRST_PROCESS && !(known && known->process.arguments);
    if (time > pause->start && !is_command)
        return;
    struct process_info *copy = &keep(pauses, process->serial, pause)->process;
    *copy = *process;
    copy->name = g_strdup(process->name);
    copy->type = g_strdup(process->type);
    copy->arguments = g_memdup2(process->arguments, process->arguments_size);
    if (thread) {
        struct thread_info *of_thread = &keep(pauses, thread->serial, pause)->thread;
        *of_thread = *thread;
        of_thread->name = g_strdup(thread->name);
        of_thread->priority.cpus = g_strdup(thread->priority.cpus);
    }
}

const struct process_info *pauses_process(struct pauses *pauses, const struct process_info *process)
{
    if (!pauses_cover(pauses, process->end, process->end))
        return process;
    struct earlier_task *task = earlier(pauses, process->serial);
    if (!task)
        return NULL;
    task->process.end = process->end;
    task->process.has_wait_status = process->has_wait_status;
    task->process.wait_status = process->wait_status;
    return &task->process;
}

const struct thread_info *pauses_thread(struct pauses *pauses, const struct thread_info *thread)
{
    const struct process_info *process = pauses_process(pauses, thread->process);
    bool is_hidden = pauses_cover(pauses, thread->end, thread->end);
    if (!is_hidden && process == thread->process)
        return thread;
    struct earlier_task *task = earlier(pauses, thread->serial);
    if (!process || (is_hidden && !task))
        return NULL;
    pauses->shown = is_hidden ? task->thread : *thread;
    pauses->shown.end = thread->end;
    pauses->shown.process = (struct process_info *)process;
    return &pauses->shown;
}
