#include "record/counters/counters.h"

#include "common/base/loops.h"
#include "common/events/task.h"

/* What a level takes in the history, beside its name. */
#define STORED_SIZE 40

struct process_counters {
    const struct process_info *process;
    GHashTable *levels; /* of struct counter_change, by name */
    uint64_t size;
};

struct counters {
    struct event_sink next;
    GHashTable *processes; /* by serial */
    uint64_t room;
};

static void process_counters_destroy(void *data)
{
    g_hash_table_unref(((struct process_counters *)data)->levels);
    g_free(data);
}

struct counters *counters_create(uint64_t room, struct event_sink next)
{
    struct counters counters = {
        next, g_hash_table_new_full(NULL, NULL, NULL, process_counters_destroy), room};
    return g_memdup2(&counters, sizeof counters);
}

void counters_destroy(struct counters *counters)
{
    g_hash_table_unref(counters->processes);
    g_free(counters);
}

/* NULL if there is no room for one more. */
static struct counter_change *level_of(struct counters *counters, const struct event *event)
{
    void *key = GUINT_TO_POINTER(event->process->serial);
    struct process_counters *owner = g_hash_table_lookup(counters->processes, key);
    if (!owner) {
        g_hash_table_insert(counters->processes, key, owner = g_new(struct process_counters, 1));
        *owner = (struct process_counters){
            event->process, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
    }
    const struct counter_change *change = &event->counter;
    struct counter_change *level = g_hash_table_lookup(owner->levels, change->name);
    if (level)
        return level;
    uint64_t size = change->share == SHARE_COUNTERS ? STORED_SIZE + strlen(change->name) : 0;
    if (size > counters->room)
        return NULL;
    counters->room -= size;
    owner->size += size;
    level = g_new(struct counter_change, 1);
    *level = (struct counter_change){g_strdup(change->name), change->unit, true, 0, change->share};
    g_hash_table_insert(owner->levels, (char *)level->name, level);
    return level;
}

static void pass_on_level(struct counters *counters, const struct event *event)
{
    struct counter_change *level = level_of(counters, event);
    struct event summed = *event;
    if (level) {
        level->value = event->counter.value + (event->counter.is_absolute ? 0 : level->value);
        level->unit = event->counter.unit;
        summed.counter = *level;
    } else {
        summed.type = EVENT_NO_ROOM;
        summed.share = SHARE_COUNTERS;
    }
    event_emit(&counters->next, &summed);
}

static void forget(struct counters *counters, const struct process_info *process)
{
    void *key = GUINT_TO_POINTER(process->serial);
    const struct process_counters *owner = g_hash_table_lookup(counters->processes, key);
    counters->room += owner ? owner->size : 0;
    g_hash_table_remove(counters->processes, key);
}

static void restate(const struct counters *counters, const struct event *request)
{
    FOR_EACH_HELD(struct process_counters, owner, counters->processes) {
        FOR_EACH_HELD(struct counter_change, level, owner->levels) {
            if (level->share == request->share)
                event_emit(&counters->next,
                           &(struct event){EVENT_COUNTER, ORIGIN_RECORDER, request->time,
                                           owner->process->pid, .counter = *level,
                                           .process = owner->process});
        }
    }
}

void counters_accept(void *stage, const struct event *event)
{
    struct counters *counters = stage;
    if (event->type == EVENT_COUNTER && event->pid) { /* the machine's are levels already */
        if (process_lives(event->process))
            pass_on_level(counters, event);
        return;
    }
    if (event->type == EVENT_PROCESS && event->change.kind == TASK_ENDED)
        forget(counters, event->process);
    else if (event->type == EVENT_RESTATE)
        restate(counters, event);
    event_emit(&counters->next, event);
}
