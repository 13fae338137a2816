/* Notices execs and new names from outside. */
#include <string.h>

#include "common/proc/maps.h"
#include "record/poller/look.h"

static bool has_new_arguments(const struct process_info *process)
{
    g_autoptr(GBytes) now = process_arguments(process->pid);
    g_autoptr(GBytes) known = g_bytes_new_static(process->arguments, process->arguments_size);
    return g_bytes_get_size(now) && !g_bytes_equal(now, known);
}

static bool is_renamed(const struct look *look)
{
    /* The ledger's name may be one that the program chose for the profile alone. */
    const char *last_name = look->watch->kernel_name;
    return strcmp(look->stat.name, *last_name ? last_name : look->watch->info->name) != 0;
}

/*
 * A new image may fail to join, or come from an exec that passed no hook. A new title looks much
 * the same, so a process that had the runtime is taken to have made an exec only if that is gone.
 */
static bool notice_exec(struct look *look)
{
    struct process_watch *process = look->watch->process;
    bool had_runtime = process->info->has_runtime;
    uint64_t before = process->stack_start, now = look->stat.stack_start;
    process->stack_start = now;
    bool has_moved = before && now && before != now;
    bool may_have_moved = is_renamed(look) || (had_runtime && !before && now);
    if (!has_moved && !(may_have_moved && has_new_arguments(process->info)))
        return false;
    /* The exec may be later than the first reading of the name. */
    if (had_runtime && !(maps_find_arena(look->pid) == ARENA_IS_ABSENT && look_read_stat(look)))
        return false;
    event_emit(&look->poller->sink,
               &(struct event){EVENT_EXEC, had_runtime ? ORIGIN_RECORDER : ORIGIN_PROC, look->time,
                               look->pid, look->tid, .text = look->stat.name});
    return true;
}

void look_for_exec_or_rename(struct look *look)
{
    if (look->tid == look->pid && notice_exec(look))
        return;
    if (!look->watch->process->info->has_runtime && is_renamed(look))
        look_emit(look, (struct event){.type = EVENT_THREAD_NAME, .text = look->stat.name});
}
