#include "common/events/queue.h"

#include <glib.h>
#include <string.h>

#include "common/base/clock.h"

#define MAX_COPIES (6 + WAIT_MAX_OBJECTS)

struct entry {
    struct event event;
    uint64_t order;
    unsigned copy_count;
    void *copies[MAX_COPIES];
};

struct event_queue {
    struct source source;
    GPtrArray *entries; /* latest first, once sorted */
    bool is_sorted;
    uint64_t added;
};

static void *keep(struct entry *entry, const void *bytes, size_t size)
{
    return entry->copies[entry->copy_count++] = g_memdup2(bytes, size);
}

static const char *keep_text(struct entry *entry, const char *text)
{
    return text ? keep(entry, text, strlen(text) + 1) : NULL;
}

static const struct snapshot *keep_snapshot(struct entry *entry, const struct snapshot *original)
{
    if (!original)
        return NULL;
    struct snapshot *copy = keep(entry, original, sizeof *original);
    copy->early = NULL;
    copy->bytes = keep(entry, original->bytes, original->size);
    if (original->kernel_frame_count)
        copy->kernel_frames =
            keep(entry, original->kernel_frames, original->kernel_frame_count * sizeof(uint64_t));
    if (original->script_notes_size)
        copy->script_notes = keep(entry, original->script_notes, original->script_notes_size);
    return copy;
}

static void keep_wait(struct entry *entry, struct event_wait *wait)
{
    struct wait_object *objects = keep(entry, wait->objects, wait->object_count * sizeof *objects);
    for (unsigned i = 0; i < wait->object_count; i++)
        objects[i].name = keep_text(entry, objects[i].name);
    wait->objects = objects;
    wait->snapshot = keep_snapshot(entry, wait->snapshot);
    wait->call = keep(entry, wait->call, sizeof *wait->call);
}

static void keep_borrowed_parts(struct entry *entry)
{
    struct event *event = &entry->event;
    stack_ref(event->stack);
    switch (event->type) {
    case EVENT_THREAD_START:
        event->start.name = keep_text(entry, event->start.name);
        break;
    case EVENT_THREAD_NAME:
    case EVENT_PROCESS_NAME:
    case EVENT_PROCESS_TYPE:
    case EVENT_EXEC:
    case EVENT_SAMPLER:
    case EVENT_HEAP:
        event->text = keep_text(entry, event->text);
        break;
    case EVENT_ARGUMENTS:
    case EVENT_NEXT_ARGUMENTS:
        event->arguments.bytes = keep(entry, event->arguments.bytes, event->arguments.size);
        break;
    case EVENT_MAP:
        event->mapping.path = keep_text(entry, event->mapping.path);
        event->mapping.build_id =
            keep(entry, event->mapping.build_id, event->mapping.build_id_size);
        break;
    case EVENT_SAMPLE:
        event->sample.snapshot = keep_snapshot(entry, event->sample.snapshot);
        break;
    case EVENT_WAIT:
    case EVENT_CALL:
        keep_wait(entry, &event->wait);
        break;
    case EVENT_FILE_USE: {
        struct file_use *use = keep(entry, event->file, sizeof *use);
        use->path = keep_text(entry, use->path);
        use->snapshot = keep_snapshot(entry, use->snapshot);
        event->file = use;
        break;
    }
    case EVENT_ALLOCATION:
        event->allocation.snapshot = keep_snapshot(entry, event->allocation.snapshot);
        break;
    case EVENT_RESIDENCE:
        event->residence.spans = keep(entry, event->residence.spans,
                                      event->residence.count * sizeof *event->residence.spans);
        break;
    case EVENT_PRIORITY:
        event->priority.cpus = keep_text(entry, event->priority.cpus);
        break;
    case EVENT_OUTSIDER:
        event->outsider.name = keep_text(entry, event->outsider.name);
        break;
    case EVENT_COUNTER:
        event->counter.name = keep_text(entry, event->counter.name);
        break;
    default:
        break;
    }
}

static void entry_destroy(void *data)
{
    struct entry *entry = data;
    for (unsigned i = 0; i < entry->copy_count; i++)
        g_free(entry->copies[i]);
    stack_unref(entry->event.stack);
    g_free(entry);
}

static int compare_latest_first(const void *left, const void *right)
{
    const struct entry *a = *(struct entry *const *)left, *b = *(struct entry *const *)right;
    if (a->event.time != b->event.time)
        return a->event.time < b->event.time ? 1 : -1;
    return a->order < b->order ? 1 : -1;
}

static uint64_t next_time(struct source *source)
{
    struct event_queue *queue = (struct event_queue *)source;
    if (queue->entries->len == 0)
        return TIME_NEVER;
    if (!queue->is_sorted)
        g_ptr_array_sort(queue->entries, compare_latest_first);
    queue->is_sorted = true;
    const struct entry *first = queue->entries->pdata[queue->entries->len - 1];
    return first->event.time;
}

static void deliver(struct source *source, uint64_t until, const struct event_sink *sink)
{
    struct event_queue *queue = (struct event_queue *)source;
    while (queue->entries->len && next_time(source) <= until) {
        struct entry *entry = g_ptr_array_steal_index(queue->entries, queue->entries->len - 1);
        event_emit(sink, &entry->event);
        entry_destroy(entry);
    }
}

struct event_queue *event_queue_create(void)
{
    struct event_queue *queue = g_new0(struct event_queue, 1);
    queue->source = (struct source){.next_time = next_time, .deliver = deliver};
    queue->entries = g_ptr_array_new_with_free_func(entry_destroy);
    return queue;
}

void event_queue_destroy(struct event_queue *queue)
{
    g_ptr_array_unref(queue->entries);
    g_free(queue);
}

void event_queue_add(void *sink, const struct event *event)
{
    struct event_queue *queue = sink;
    struct entry *entry = g_new(struct entry, 1);
    *entry = (struct entry){.event = *event, .order = queue->added++};
    keep_borrowed_parts(entry);
    g_ptr_array_add(queue->entries, entry);
    queue->is_sorted = false;
}

void event_queue_visit(struct event_queue *queue, const struct event_sink *sink)
{
    next_time(&queue->source);
    for (unsigned i = queue->entries->len; i-- > 0;)
        event_emit(sink, &((struct entry *)queue->entries->pdata[i])->event);
}

struct source *event_queue_source(struct event_queue *queue)
{
    return &queue->source;
}
