#include "record/tasks/titles.h"

#include <string.h>

#include "common/proc/proc.h"
#include "record/tasks/table.h"

/* Most forked children have executed something by then. */
#define YOUNGEST (20 * MILLISECOND)

/* As in "postgres: checkpointer". */
static bool is_title(const char *arguments)
{
    const char *end = arguments ? arguments + strcspn(arguments, ": /") : NULL;
    return end && end > arguments && g_str_has_prefix(end, ": ");
}

static unsigned doublings(const struct process_info *process, uint64_t time)
{
    uint64_t age = excess(time, process->start) / YOUNGEST;
    return age ? g_bit_storage(age) : 0;
}

void titles_read(struct tasks *tasks, uint64_t before, uint64_t now)
{
    for (const GList *link = tasks->living.head; link; link = link->next) {
        const struct thread_info *thread = link->data;
        const struct process_info *process = thread->process;
        if (thread->tid != process->pid || process->exec_time || process->existed ||
            is_title(process->arguments) || doublings(process, before) == doublings(process, now))
            continue;
        char text[256];
        if (proc_read(text, sizeof text, "/proc/%d/cmdline", process->pid) <= 0 || !is_title(text))
            continue;
        struct event event = {EVENT_ARGUMENTS, ORIGIN_RECORDER, now, process->pid};
        event.arguments.bytes = g_strchomp(text);
        event.arguments.size = strlen(text) + 1;
        tasks_accept(tasks, &event);
    }
}
