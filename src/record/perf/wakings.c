#include "record/perf/wakings.h"

#include <stdlib.h>
#include <unistd.h>

#include "common/proc/proc.h"
#include "record/perf/open.h"

#define MOST_DESCRIPTORS 1024
#define MOST_IDS 65536
/* In a trace record's flags: a hard or soft interrupt, or an NMI, which only borrowed the thread.
 */
#define IN_INTERRUPT 0x58

struct wakings {
    bool has_tried;
    struct perf_event_attr attributes;
    size_t wakee_offset;
    int holder; /* of the tracepoint, whose last event is slow to close; negative if refused */
    GHashTable *processes; /* by serial: a GArray of descriptors */
    unsigned descriptors;
    GHashTable *ids; /* in a PID namespace: a thread's, by the host's for it */
};

struct waking_sample {
    struct perf_event_header header;
    int32_t pid, tid;
    uint64_t time, period;
    uint32_t size;
    uint16_t type; /* the trace record begins here */
    uint8_t flags, preemption;
    int32_t host_tid;
};

struct wakings *wakings_create(void)
{
    struct wakings wakings = {
        .holder = -1,
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref),
        .ids = g_hash_table_new(NULL, NULL)};
    return g_memdup2(&wakings, sizeof wakings);
}

void wakings_stop(struct wakings *wakings)
{
    g_hash_table_remove_all(wakings->processes);
    wakings->descriptors = MOST_DESCRIPTORS;
}

void wakings_destroy(struct wakings *wakings)
{
    g_hash_table_unref(wakings->processes);
    g_hash_table_unref(wakings->ids);
    if (wakings->holder >= 0)
        close(wakings->holder);
    g_free(wakings);
}

static void find_tracepoint(struct wakings *wakings)
{
    static const char field[] = " pid;\toffset:";
    char format[PROC_TEXT_SIZE];
    wakings->has_tried = true;
    proc_read(format, sizeof format, "/sys/kernel/tracing/events/sched/sched_waking/format");
    const char *id = proc_field(format, "ID:"), *wakee = strstr(format, field);
    if (!id || !wakee)
        return;
    wakings->wakee_offset = offsetof(struct waking_sample, type) + atoi(wakee + strlen(field));
    wakings->attributes = (struct perf_event_attr){
        .size = sizeof wakings->attributes,
        .type = PERF_TYPE_TRACEPOINT,
        .config = atoi(id),
        .sample_period = 1,
        .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD | PERF_SAMPLE_RAW,
        .disabled = true,
        .inherit = true,
        .inherit_thread = true,
        .sample_id_all = true,
        .use_clockid = true,
        .clockid = CLOCK_MONOTONIC,
    };
    wakings->holder = perf_open(&wakings->attributes, 0, -1);
    wakings->attributes.disabled = false;
}

static void close_descriptor(void *descriptor)
{
    close(*(int *)descriptor);
}

void wakings_follow(struct wakings *wakings, const struct process_info *process, int cpu, int ring)
{
    GArray *descriptors =
        g_hash_table_lookup(wakings->processes, GUINT_TO_POINTER(process->serial));
    for (const GList *link = process->threads.head; link && wakings->descriptors < MOST_DESCRIPTORS;
         link = link->next) {
        const struct thread_info *thread = link->data;
        int descriptor = perf_open_into(&wakings->attributes, thread->tid, cpu, ring);
        g_array_append_vals(descriptors, &descriptor, descriptor >= 0);
        wakings->descriptors += descriptor >= 0;
    }
}

static bool is_past_hooks(const struct event *event)
{
    return event->type == EVENT_WAIT && event->stack && !event->stack->in_waiting_hook &&
           !event->stack->in_sampler && event->wait.object_count &&
           object_is_in_memory(event->wait.objects->kind);
}

bool wakings_accept(struct wakings *wakings, const struct event *event)
{
    bool has_ended = event->type == EVENT_PROCESS && event->change.kind == TASK_ENDED;
    if (!has_ended && !(is_past_hooks(event) && process_lives(event->process)))
        return false;
    void *key = GUINT_TO_POINTER(event->process->serial);
    GArray *descriptors = g_hash_table_lookup(wakings->processes, key);
    if (has_ended) {
        wakings->descriptors -= descriptors ? descriptors->len : 0;
        g_hash_table_remove(wakings->processes, key);
        return false;
    }
    if (!wakings->has_tried)
        find_tracepoint(wakings);
    if (descriptors || wakings->holder < 0)
        return false;
    descriptors = g_array_new(false, false, sizeof(int));
    g_array_set_clear_func(descriptors, close_descriptor);
    return g_hash_table_insert(wakings->processes, key, descriptors);
}

void wakings_decode(struct wakings *wakings, const struct perf_event_header *record,
                    const struct event_sink *sink)
{
    const struct waking_sample *sample = (const void *)record;
    int32_t wakee;
    memcpy(&wakee, (const char *)record + wakings->wakee_offset, sizeof wakee);
    /* The trace record has the host's ids, so a thread is known only once it has woken another. */
    if (sample->tid != sample->host_tid) {
        if (g_hash_table_size(wakings->ids) == MOST_IDS)
            g_hash_table_remove_all(wakings->ids);
        g_hash_table_insert(wakings->ids, GINT_TO_POINTER(sample->host_tid),
                            GINT_TO_POINTER(sample->tid));
        wakee = GPOINTER_TO_INT(g_hash_table_lookup(wakings->ids, GINT_TO_POINTER(wakee)));
    }
    if (wakee && !(sample->flags & IN_INTERRUPT))
        event_emit(sink, &(struct event){EVENT_WAKING, ORIGIN_PERF, sample->time, .tid = wakee,
                                         .wait.peer_tid = sample->tid});
}
