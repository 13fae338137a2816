#include "record/history/scribe.h"

#include <string.h>

struct scribe {
    struct history *history;
    struct dictionary dictionaries[SHARE_COUNT];
    struct dictionary *dictionary; /* of the share that is being written */
};

struct scribe *scribe_create(struct history *history, module_describer *describe, void *context)
{
    struct scribe *scribe = g_new0(struct scribe, 1);
    scribe->history = history;
    for (enum history_share share = 0; share < SHARE_COUNT; share++)
        dictionary_init(&scribe->dictionaries[share], history, share, describe, context);
    return scribe;
}

void scribe_destroy(struct scribe *scribe)
{
    for (enum history_share share = 0; share < SHARE_COUNT; share++)
        dictionary_deinit(&scribe->dictionaries[share]);
    g_free(scribe);
}

/* Call it before each entry, and before what that refers to is defined. */
static void begin(struct scribe *scribe, enum history_share share)
{
    scribe->dictionary = &scribe->dictionaries[share];
    dictionary_begin(scribe->dictionary);
}

#define APPEND(scribe, type, detail, entry)                                                \
    history_append((scribe)->history, (scribe)->dictionary->share, type, detail, &(entry), \
                   sizeof(entry), 0)
/* Both steps, for an entry with these fields. */
#define WRITE(scribe, share, type, layout, detail, ...) \
    (begin(scribe, share),                              \
     HISTORY_APPEND((scribe)->history, share, type, layout, detail, 0, __VA_ARGS__))

static uint32_t string(struct scribe *scribe, const char *text)
{
    return dictionary_string(scribe->dictionary, text);
}

static void put_process(struct scribe *scribe, const struct process_info *process)
{
    struct entry_process entry = {
        .serial = process->serial,
        .pid = process->pid,
        .parent_pid = process->parent_pid,
        .wait_status = process->wait_status,
        .name = string(scribe, process->name),
        .type = string(scribe, process->type),
        .arguments =
            dictionary_arguments(scribe->dictionary, process->arguments, process->arguments_size),
        .start = process->start,
        .end = process->end,
        .exec_time = process->exec_time,
        .quota_allowance = process->quota.allowance,
        .quota_period = process->quota.period,
    };
    uint8_t flags = (process->existed ? PROCESS_EXISTED : 0) |
                    (process->has_wait_status ? PROCESS_HAS_STATUS : 0);
    APPEND(scribe, ENTRY_PROCESS, flags, entry);
    g_hash_table_add(scribe->dictionary->processes, GUINT_TO_POINTER(process->serial));
}

static uint32_t mention_process(struct scribe *scribe, const struct process_info *process)
{
    if (!g_hash_table_contains(scribe->dictionary->processes, GUINT_TO_POINTER(process->serial)))
        put_process(scribe, process);
    return process->serial;
}

static void put_thread(struct scribe *scribe, const struct thread_info *thread)
{
    struct entry_thread entry = {
        .serial = thread->serial,
        .process = mention_process(scribe, thread->process),
        .tid = thread->tid,
        .name = string(scribe, thread->name),
        .cpus = string(scribe, thread->priority.cpus),
        .nice = thread->priority.nice,
        .policy = thread->priority.policy,
        .realtime_priority = thread->priority.realtime_priority,
        .start = thread->start,
        .end = thread->end,
        .priority_time = thread->priority_time,
    };
    APPEND(scribe, ENTRY_THREAD, 0, entry);
    g_hash_table_add(scribe->dictionary->threads, GUINT_TO_POINTER(thread->serial));
}

static uint32_t mention_thread(struct scribe *scribe, const struct thread_info *thread)
{
    if (!g_hash_table_contains(scribe->dictionary->threads, GUINT_TO_POINTER(thread->serial)))
        put_thread(scribe, thread);
    return thread->serial;
}

void scribe_process(struct scribe *scribe, const struct process_info *process)
{
    begin(scribe, SHARE_TIME);
    put_process(scribe, process);
}

void scribe_thread(struct scribe *scribe, const struct thread_info *thread)
{
    begin(scribe, SHARE_TIME);
    put_thread(scribe, thread);
}

void scribe_birth(struct scribe *scribe, const struct thread_info *thread)
{
    WRITE(scribe, SHARE_TIME, ENTRY_BIRTH, birth, 0, thread->serial, thread->creator);
}

static uint16_t flags_of(const struct stack *stack)
{
    return (stack->truncated ? STACK_TRUNCATED : 0) | (stack->in_kernel ? STACK_IN_KERNEL : 0);
}

void scribe_stretch(struct scribe *scribe, enum entry_type type, const struct thread_info *thread,
                    const struct stretch *stretch)
{
    begin(scribe, SHARE_TIME);
    struct dictionary *dictionary = scribe->dictionary;
    struct entry_stretch entry = {
        .thread = mention_thread(scribe, thread),
        .node = stretch->stack ? dictionary_stack(dictionary, stretch->stack)
                               : string(scribe, stretch->absence),
        .wait = dictionary_wait(dictionary, stretch->wait),
        .stack_flags = (stretch->stack ? flags_of(stretch->stack) : STACK_ABSENT) |
                       (stretch->is_likeness ? STACK_OF_LIKENESS : 0) |
                       (stretch->is_estimated ? STACK_ESTIMATED : 0) |
                       (stretch->casts_doubt ? STACK_CASTS_DOUBT : 0),
        .cpu = stretch->cpu,
        .start = stretch->start,
        .duration = stretch->duration,
    };
    APPEND(scribe, type, stretch->activity, entry);
}

static struct marker_details details_of(struct scribe *scribe, const struct marker *marker,
                                        struct stack *stack)
{
    return (struct marker_details){
        .pair_id = marker->pair_id,
        .flow = marker->flow,
        .peer_pid = marker->peer_pid,
        .schema = dictionary_schema(scribe->dictionary, marker->values ? marker->schema : NULL),
        .node = dictionary_stack(scribe->dictionary, stack),
        .stack_flags = stack ? flags_of(stack) : STACK_ABSENT,
        .stack_time = stack ? marker->stack->time : 0,
        .stack_tid = marker->stack_tid,
        .stack_thread_name = string(scribe, stack ? marker->stack_thread_name : NULL),
    };
}

void scribe_marker(struct scribe *scribe, const struct thread_info *thread,
                   const struct marker *marker, struct stack *stack)
{
    begin(scribe, SHARE_MARKERS);
    /* open_intervals.c counts those, once each. */
    if (marker->phase != MARKER_BEGIN && marker->phase != MARKER_END)
        history_count(scribe->history, SHARE_MARKERS);
    struct entry_marker entry = {
        .thread = thread->serial,
        .name = string(scribe, marker->name),
        .category = string(scribe, marker->category),
        .color = string(scribe, marker->color),
        .text = string(scribe, marker->text),
        .start = marker->start,
        .end = marker->end,
    };
    uint8_t detail = marker->phase | (marker->ends_flow ? MARKER_ENDS_FLOW : 0);
    if (!stack && !marker->schema && !marker->flow && !marker->pair_id && !marker->peer_pid) {
        APPEND(scribe, ENTRY_MARKER, detail, entry);
        return;
    }

    struct {
        struct marker_details details;
        struct stored_value values[MARKER_MAX_FIELDS];
    } tail;
    tail.details = details_of(scribe, marker, stack);
    uint32_t count = marker->schema && marker->values ? marker->schema->field_count : 0;
    for (uint32_t i = 0; i < count; i++) {
        const struct marker_value *value = &marker->values[i];
        bool is_text = value->is_set && marker->schema->fields[i].format == FIELD_STRING;
        tail.values[i] = (struct stored_value){
            value->is_set, string(scribe, is_text ? value->string : NULL), value->number};
    }
    size_t tail_size = sizeof tail.details + count * sizeof *tail.values;
    memcpy(history_append(scribe->history, SHARE_MARKERS, ENTRY_MARKER, detail | MARKER_HAS_DETAILS,
                          &entry, sizeof entry, tail_size),
           &tail, tail_size);
}

static void scribe_block(struct scribe *scribe, const struct block *block)
{
    begin(scribe, SHARE_MEMORY);
    struct entry_block entry = {
        .process = block->process,
        .thread = block->thread,
        .node = dictionary_stack(scribe->dictionary, block->stack),
        .id = block->id,
        .start = block->start,
        .end = block->end,
        .size = block->size,
        .bytes = block->bytes,
    };
    uint8_t flags = block->stack ? flags_of(block->stack) : 0;
    flags |= (block->is_mapping ? BLOCK_IS_MAPPING : 0) | (block->is_region ? BLOCK_IS_REGION : 0);
    APPEND(scribe, ENTRY_BLOCK, flags | (block->is_remnant ? BLOCK_IS_REMNANT : 0), entry);
    /* One that is live will be written again, and is not lost with this chunk. */
    if (block->end != TIME_NEVER)
        history_count(scribe->history, SHARE_MEMORY);
}

static void scribe_heap(struct scribe *scribe, const struct process_info *process,
                        const char *obstacle)
{
    begin(scribe, SHARE_TIME);
    struct entry_heap entry = {.process = process->serial, .obstacle = string(scribe, obstacle)};
    APPEND(scribe, ENTRY_HEAP, 0, entry);
}

static void scribe_file_call(struct scribe *scribe, const struct event *event)
{
    const struct file_use *use = event->file;
    begin(scribe, SHARE_MARKERS);
    history_count(scribe->history, SHARE_MARKERS);
    struct entry_file_call entry = {
        .thread = event->thread->serial,
        .path = string(scribe, use->path),
        .node = dictionary_stack(scribe->dictionary, event->stack),
        .stack_flags = event->stack ? flags_of(event->stack) : STACK_ABSENT,
        .is_miss = use->sums[FILE_MISSES],
        .start = excess(event->time, use->sums[FILE_TIME]),
        .end = event->time,
        .bytes = use->sums[FILE_BYTES_READ] + use->sums[FILE_BYTES_WRITTEN],
    };
    APPEND(scribe, ENTRY_FILE_CALL, use->operation, entry);
}

static void scribe_file_total(struct scribe *scribe, const struct file_use *use)
{
    begin(scribe, SHARE_FILES);
    history_count(scribe->history, SHARE_FILES);
    struct entry_file_total entry = {
        {0}, use->total.thread, string(scribe, use->path), use->total.first, use->total.last};
    memcpy(entry.sums, use->sums, sizeof entry.sums);
    APPEND(scribe, ENTRY_FILE_TOTAL, 0, entry);
}

void scribe_trouble(struct scribe *scribe, uint8_t kind, uint64_t start, uint64_t end,
                    uint64_t count)
{
    WRITE(scribe, SHARE_TIME, ENTRY_TROUBLE, trouble, kind, start, end, count);
}

void scribe_pause(struct scribe *scribe, uint64_t start, uint64_t end)
{
    WRITE(scribe, SHARE_TIME, ENTRY_PAUSE, pause, 0, start, end);
}

void scribe_clock(struct scribe *scribe, uint64_t time)
{
    WRITE(scribe, SHARE_TIME, ENTRY_CLOCK, clock, 0, time);

    enum history_share share;
    for (struct history_loss loss; history_take_loss(scribe->history, &share, &loss);)
        scribe_trouble(scribe, TROUBLE_NO_ROOM + share, loss.start, loss.end, loss.count);
}

void scribe_event(struct scribe *scribe, const struct event *event)
{
    switch (event->type) {
    case EVENT_EDGE:
        WRITE(scribe, SHARE_TIME, ENTRY_EDGE, edge, event->edge.object, event->thread->serial,
              event->edge.giver, event->time, event->edge.given_at);
        break;
    case EVENT_COUNTER:
        WRITE(scribe, event->counter.share, ENTRY_COUNTER, counter, event->counter.unit,
              event->process ? event->process->serial : 0, string(scribe, event->counter.name),
              event->time, event->counter.value);
        if (event->origin == ORIGIN_RUNTIME)
            history_count(scribe->history, event->counter.share);
        break;
    case EVENT_CPU_LOAD:
        WRITE(scribe, SHARE_TIME, ENTRY_CPU_LOAD, cpu_load, 0, event->cpu_load.cpu,
              event->cpu_load.since, event->time, event->cpu_load.idle, event->cpu_load.steal);
        break;
    case EVENT_OUTSIDER:
        WRITE(scribe, SHARE_TIME, ENTRY_OUTSIDER, outsider, 0, event->pid, event->outsider.cpu,
              string(scribe, event->outsider.name), event->outsider.since, event->time,
              event->outsider.run_time);
        break;
    case EVENT_FILE_USE:
        if (event->file->snapshot && event->thread)
            scribe_file_call(scribe, event);
        break;
    case EVENT_FILE_TOTAL:
        scribe_file_total(scribe, event->file);
        break;
    case EVENT_BLOCK:
        scribe_block(scribe, event->block);
        break;
    case EVENT_HEAP:
        if (event->process)
            scribe_heap(scribe, event->process, event->text);
        break;
    case EVENT_LOST:
        scribe_trouble(scribe, event->lost.kind, event->lost.since, event->time, event->lost.count);
        break;
    case EVENT_LATE:
        scribe_trouble(scribe, TROUBLE_LATE, event->since, event->time, 0);
        break;
    default:
        break;
    }
}
