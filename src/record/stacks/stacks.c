#include "record/stacks/stacks.h"

#include "code/languages/languages.h"
#include "code/unwind/unwinder.h"
#include "common/base/clock.h"
#include "common/events/task.h"
#include "common/proc/maps.h"
#include "common/proc/system_call.h"
#include "record/stacks/noted_threads.h"
#include "record/stacks/runtime_names.h"

#define SHORTEST_REFRESH_GAP (5 * MILLISECOND)
#define LONGEST_REFRESH_GAP (2 * SECOND)

#define SHORTEST_FILL_GAP (10 * MILLISECOND)
#define SMALLEST_PAGE 4096
#define LONGEST_PERF_STACK (64 << 10)

/* Of a process's mappings, from /proc. */
struct refresh {
    uint64_t time, gap;
};

struct stacks {
    struct event_sink next;
    struct unwinder *unwinder;
    bool reads_processes, is_active;
    GHashTable *refreshes;       /* by serial, for the images that have needed one */
    struct languages *languages; /* NULL unless it finds scripts */
    struct runtime_names *names; /* the same */
    struct noted_threads *noted_threads;
    uint64_t filled_at[256]; /* by a thread's serial, which may share its place */
};

struct stacks *stacks_create(struct binary_store *binaries, bool reads_processes,
                             struct event_sink next)
{
    struct stacks *stacks = g_new(struct stacks, 1);
    *stacks = (struct stacks){next,
                              unwinder_create(binaries),
                              reads_processes,
                              true,
                              g_hash_table_new_full(NULL, NULL, NULL, g_free),
                              .noted_threads = noted_threads_create()};
    return stacks;
}

void stacks_destroy(struct stacks *stacks)
{
    unwinder_destroy(stacks->unwinder);
    g_clear_pointer(&stacks->names, runtime_names_destroy);
    g_clear_pointer(&stacks->languages, languages_destroy);
    noted_threads_destroy(stacks->noted_threads);
    g_hash_table_unref(stacks->refreshes);
    g_free(stacks);
}

void stacks_find_scripts(struct stacks *stacks, struct event_sink names)
{
    stacks->languages = languages_create();
    stacks->names = runtime_names_create(stacks->languages, names);
    struct unwind_guide guide = languages_guide(stacks->languages);
    unwinder_set_guide(stacks->unwinder, &guide);
}

void stacks_begin_segment(struct stacks *stacks)
{
    unwinder_shed(stacks->unwinder);
}

const char *const *stacks_script_notices(const struct stacks *stacks)
{
    static const char *const none[] = {NULL};
    return stacks->languages ? languages_notices(stacks->languages) : none;
}

static void follow_mapping(void *unwinder, const struct event *event)
{
    if (event->type == EVENT_MAP)
        unwinder_map(unwinder, event->pid, event->time, &event->mapping);
    else
        unwinder_unmap(unwinder, event->pid, event->time, event->mapping.start, event->mapping.end);
}

static void follow_process(struct stacks *stacks, const struct event *event)
{
    const struct process_info *process = event->process;
    enum task_change change = event->change.kind;
    if (change == TASK_STARTED && event->origin != ORIGIN_PROC && !process->existed) {
        unwinder_fork(stacks->unwinder, process->parent_pid, process->pid);
    } else if (change == TASK_STARTED && process->existed && stacks->reads_processes) {
        /* It may be gone by the time that its first stack is unwound. */
        maps_emit(process->pid, process->pid, event->time,
                  &(struct event_sink){follow_mapping, stacks->unwinder});
    } else if (change == TASK_EXECED || change == TASK_ENDED) {
        unwinder_forget(stacks->unwinder, process->pid, event->time);
        g_hash_table_remove(stacks->refreshes, GUINT_TO_POINTER(process->serial));
    }
}

static void follow_thread(struct stacks *stacks, const struct event *event)
{
    if (event->change.kind == TASK_ENDED)
        unwinder_forget_thread(stacks->unwinder, event->thread->serial);
    if (!stacks->languages)
        return;
    runtime_names_follow(stacks->names, event);
    if (event->change.kind == TASK_ENDED || event->change.kind == TASK_EXECED) {
        noted_threads_remove(stacks->noted_threads, event->thread);
        languages_forget_thread(stacks->languages, event->thread->process->pid, event->thread->tid);
    }
}

void stacks_take_notes(void *stage, int32_t pid, int32_t tid, struct snapshot *snapshot)
{
    struct stacks *stacks = stage;
    if (!stacks->languages)
        return;
    /* A sleep is looked at only once, which may be before any stack has asked for the mappings. */
    if (!unwinder_knows_process(stacks->unwinder, pid))
        maps_emit(pid, tid, snapshot->time, &(struct event_sink){follow_mapping, stacks->unwinder});
    languages_take_notes(stacks->languages, pid, tid, snapshot);
}

struct early_stack *stacks_unwind_early(void *stage, int32_t pid, const struct snapshot *snapshot)
{
    const struct stacks *stacks = stage;
    return stacks->is_active ? unwinder_unwind_early(stacks->unwinder, pid, snapshot) : NULL;
}

/* Mappings that no record has told of are read from /proc when a stack first runs into one. */
static struct stack *unwind(struct stacks *stacks, const struct event *event,
                            const struct snapshot *snapshot)
{
    if (!snapshot || !process_lives(event->process))
        return stack_ref(event->stack);
    if (stacks->languages)
        languages_turn_to(stacks->languages, event->tid, event->type == EVENT_SAMPLE);
    /* A child that /proc showed first has only now turned out to run its parent's image. */
    if (event->origin == ORIGIN_RUNTIME && !event->process->exec_time && !event->process->existed)
        unwinder_fork(stacks->unwinder, event->process->parent_pid, event->pid);
    bool left_known_code = false;
    struct stack_owner owner = {event->thread ? event->thread->serial : 0,
                                stacks->reads_processes ? event->tid : 0};
    struct stack *stack =
        unwinder_unwind(stacks->unwinder, event->pid, owner, snapshot, &left_known_code);
    if (stacks->names && event->thread && event->thread->tid == event->tid &&
        event->type != EVENT_MARKER)
        runtime_names_look(stacks->names, event->thread, snapshot->sp);
    if (!left_known_code || !stacks->reads_processes)
        return stack;

    void *key = GUINT_TO_POINTER(event->process->serial);
    struct refresh *refresh = g_hash_table_lookup(stacks->refreshes, key);
    if (!refresh)
        g_hash_table_insert(stacks->refreshes, key, refresh = g_new0(struct refresh, 1));
    /* One look may stand for a sleep of any length, so it deserves more trouble than a sample. */
    uint64_t gap = event->type == EVENT_WAIT ? SHORTEST_REFRESH_GAP : refresh->gap;
    if (event->time < refresh->time + gap)
        return stack;

    stack_unref(stack);
    maps_emit(event->pid, event->tid, event->time,
              &(struct event_sink){follow_mapping, stacks->unwinder});
    left_known_code = false;
    stack = unwinder_unwind(stacks->unwinder, event->pid, owner, snapshot, &left_known_code);
    refresh->time = event->time;
    refresh->gap =
        left_known_code ? CLAMP(2 * refresh->gap, SHORTEST_REFRESH_GAP, LONGEST_REFRESH_GAP) : 0;
    return stack;
}

/*
 * Perf events stop copying a stack at a page that has never been touched, as in a large buffer.
 * If this copy may have, reading on maps such pages, to shared zeros, for the samples to come.
 */
static void fill_stack(struct stacks *stacks, const struct thread_info *thread,
                       const struct snapshot *copy)
{
    uint64_t end = copy->bytes_address + copy->size;
    uint64_t *filled_at = &stacks->filled_at[thread->serial % G_N_ELEMENTS(stacks->filled_at)];
    if (!copy->size || end % SMALLEST_PAGE || copy->time < *filled_at + SHORTEST_FILL_GAP)
        return;
    *filled_at = copy->time;
    uint8_t unused[LONGEST_PERF_STACK];
    task_read_memory(thread->tid, end, unused, sizeof unused);
}

static struct stack *unwind_sample(struct stacks *stacks, const struct event *event)
{
    struct stack *stack = stacks->is_active ? unwind(stacks, event, event->sample.snapshot) : NULL;
    if (!event->sample.snapshot)
        return stack;
    if (stack && stack->truncated && event->origin == ORIGIN_PERF && event->thread &&
        stacks->reads_processes)
        fill_stack(stacks, event->thread, event->sample.snapshot);
    /* Node's first thread is about to run scripts, so perf events need not find that out. */
    const struct snapshot *snapshot = event->sample.snapshot;
    if ((stack && stack->has_scripts && snapshot->script_notes_size) ||
        (snapshot->script_notes_kind == NOTES_OF_NODE && event->tid == event->pid))
        noted_threads_add(stacks->noted_threads, event);
    return stack;
}

static void pass_on_with(const struct stacks *stacks, const struct event *event,
                         struct stack *stack)
{
    struct event unwound = *event;
    unwound.stack = stack;
    event_emit(&stacks->next, &unwound);
    stack_unref(stack);
}

static void pass_on_wait(struct stacks *stacks, struct event event)
{
    struct stack *stack = unwind(stacks, &event, event.wait.snapshot);
    if (event.wait.object_count && object_is_in_memory(event.wait.objects->kind))
        event.wait.variable = unwinder_locate(stacks->unwinder, event.pid, event.wait.objects->id);
    pass_on_with(stacks, &event, stack);
}

void stacks_accept(void *stage, const struct event *event)
{
    struct stacks *stacks = stage;
    switch (event->type) {
    case EVENT_SAMPLE:
        if (!noted_threads_replace(stacks->noted_threads, event))
            pass_on_with(stacks, event, unwind_sample(stacks, event));
        return;
    case EVENT_WAIT:
    case EVENT_CALL:
        pass_on_wait(stacks, *event);
        return;
    case EVENT_MARKER:
        pass_on_with(stacks, event, unwind(stacks, event, event->marker->stack));
        return;
    case EVENT_FILE_USE:
        pass_on_with(stacks, event, unwind(stacks, event, event->file->snapshot));
        return;
    case EVENT_ALLOCATION:
        pass_on_with(stacks, event, unwind(stacks, event, event->allocation.snapshot));
        return;
    case EVENT_PROCESS:
        follow_process(stacks, event);
        break;
    case EVENT_THREAD:
        follow_thread(stacks, event);
        break;
    case EVENT_MAP:
    case EVENT_UNMAP:
        if (process_lives(event->process))
            follow_mapping(stacks->unwinder, event);
        break;
    case EVENT_STATE:
        stacks->is_active = event->state == RECORDING_ACTIVE;
        break;
    default:
        break;
    }
    event_emit(&stacks->next, event);
}
