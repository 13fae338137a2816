/* The records in lanes that are about memory. */
#include "record/rings/decoder.h"

/* Far beyond any address space, and from overflow. */
#define LARGEST_SIZE (UINT64_C(1) << 60)

static bool take_value(struct record_cursor *cursor, struct event *event)
{
    static const char *const obstacles[HEAP_SIGHT_END] = {
        [HEAP_BUILT_IN] = "it has a malloc of its own, which is seen only as a whole",
        [HEAP_STATIC] = "statically linked",
        [HEAP_GO] = "a Go program, which has a heap of its own",
        [HEAP_REFUSED] = "the kernel did not let the runtime hook its allocator",
    };
    const struct record_value *record = record_take(cursor, sizeof *record);
    if (!record || record->value < 0)
        return false;
    if (record->header.type == RECORD_FREE) {
        event->allocation = (struct event_allocation){ALLOCATION_FREED, record->value};
    } else if (record->header.type == RECORD_PEAK_MEMORY) {
        event->type = EVENT_COUNTER;
        event->counter = peak_memory_counter(record->value);
    } else if (record->header.type == RECORD_INHERITED_MEMORY) {
        event->type = EVENT_COUNTER;
        event->counter = memory_figure(FIGURE_NAME_INHERITED_MEMORY, record->value);
    } else if (record->value && record->value < HEAP_SIGHT_END) {
        event->type = EVENT_HEAP;
        event->text = obstacles[record->value];
    } else {
        return false;
    }
    return true;
}

static bool take_allocation(struct record_cursor *cursor, struct event *event,
                            struct snapshot *snapshot)
{
    const struct record_allocation *record = record_take(cursor, sizeof *record);
    if (!record || !record_take_capture(cursor, snapshot) || !record->size ||
        (record->place | record->size | record->bytes) >= LARGEST_SIZE)
        return false;
    snapshot->time = event->time;
    enum allocation_kind kind = record->header.type == RECORD_ALLOCATION ? ALLOCATION_MADE
                                : record->header.type == RECORD_MAPPING  ? ALLOCATION_MAPPED
                                                                         : ALLOCATION_RESERVED;
    event->allocation =
        (struct event_allocation){kind, record->place, record->size, record->bytes, snapshot};
    return true;
}

static bool take_unmapping(struct record_cursor *cursor, struct event *event,
                           struct snapshot *snapshot)
{
    const struct record_unmapping *record = record_take(cursor, sizeof *record);
    if (!record ||
        (record->start | record->size | record->new_start | record->new_size) >= LARGEST_SIZE)
        return false;
    bool has_stack = record_take_capture(cursor, snapshot);
    snapshot->time = event->time;
    event->allocation = (struct event_allocation){
        record->header.type == RECORD_OVERLAY ? ALLOCATION_OVERLAID : ALLOCATION_UNMAPPED,
        record->start,
        record->size,
        0,
        has_stack ? snapshot : NULL,
        record->new_start,
        record->new_size};
    return true;
}

bool decode_memory(const struct record_header *record, struct event event,
                   const struct event_sink *sink)
{
    struct record_cursor cursor = record_cursor(record);
    struct snapshot snapshot;
    event.type = EVENT_ALLOCATION;
    bool is_made = record->type == RECORD_ALLOCATION || record->type == RECORD_MAPPING ||
                   record->type == RECORD_REGION;
    bool is_gone = record->type == RECORD_UNMAPPING || record->type == RECORD_OVERLAY;
    bool is_sound = is_made   ? take_allocation(&cursor, &event, &snapshot)
                    : is_gone ? take_unmapping(&cursor, &event, &snapshot)
                              : take_value(&cursor, &event);
    if (is_sound)
        event_emit(sink, &event);
    return is_sound;
}
