/* The records in lanes that are about memory. */
#include "record/rings/decoder.h"

/* Far beyond any address space, and from overflow. */
#define LARGEST_SIZE (UINT64_C(1) << 60)

static bool take_value(struct record_cursor *cursor, struct event *event)
{
    static const char *const obstacles[HEAP_SIGHT_END] = {
        [HEAP_BUILT_IN] = "it has a malloc of its own, of which only the mappings are counted",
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
    event->allocation = (struct event_allocation){
        record->header.type == RECORD_MAPPING ? ALLOCATION_MAPPED : ALLOCATION_MADE, record->place,
        record->size, .bytes = record->bytes, .snapshot = snapshot};
    return true;
}

static bool take_unmapping(struct record_cursor *cursor, struct event *event)
{
    const struct record_unmapping *record = record_take(cursor, sizeof *record);
    if (!record ||
        (record->start | record->size | record->new_start | record->new_size) >= LARGEST_SIZE)
        return false;
    event->allocation =
        (struct event_allocation){ALLOCATION_UNMAPPED, record->start, record->size,
                                  .new_place = record->new_start, .new_size = record->new_size};
    return true;
}

bool decode_memory(const struct record_header *record, struct event event,
                   const struct event_sink *sink)
{
    struct record_cursor cursor = record_cursor(record);
    struct snapshot snapshot;
    event.type = EVENT_ALLOCATION;
    bool is_made = record->type == RECORD_ALLOCATION || record->type == RECORD_MAPPING;
    bool is_sound = is_made                            ? take_allocation(&cursor, &event, &snapshot)
                    : record->type == RECORD_UNMAPPING ? take_unmapping(&cursor, &event)
                                                       : take_value(&cursor, &event);
    if (is_sound)
        event_emit(sink, &event);
    return is_sound;
}
