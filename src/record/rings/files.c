/* What processes report about files: records in lanes, and tallies. */
#include "record/rings/decoder.h"
#include "record/rings/ids.h"

/* More than any call or any round can bring, and far from overflow. */
#define LARGEST_SUM (UINT64_C(1) << 50)

static bool emit_use(const struct decoder *decoder, struct file_use use, struct event event,
                     const struct event_sink *sink)
{
    for (int i = 0; i < FILE_SUM_COUNT; i++) {
        if (use.sums[i] > LARGEST_SUM)
            return false;
    }
    use.sums[FILE_TIME] *= decoder->clock.nanoseconds_per_tick;
    event.type = EVENT_FILE_USE;
    event.file = &use;
    event_emit(sink, &event);
    return true;
}

static bool decode_kernel_io(struct record_cursor cursor, struct event event,
                             const struct event_sink *sink)
{
    const struct record_kernel_io *record = record_take(&cursor, sizeof *record);
    if (!record)
        return false;
    event.type = EVENT_COUNTER;
    event.counter = (struct counter_change){COUNTER_NAME_READ, UNIT_BYTES, true, record->read};
    event_emit(sink, &event);
    event.counter =
        (struct counter_change){COUNTER_NAME_WRITTEN, UNIT_BYTES, true, record->written};
    event_emit(sink, &event);
    return true;
}

bool decode_file(const struct decoder *decoder, const struct record_header *header,
                 struct event event, const struct event_sink *sink)
{
    struct record_cursor cursor = record_cursor(header);
    if (header->type == RECORD_KERNEL_IO)
        return decode_kernel_io(cursor, event, sink);
    const struct record_file_call *record = record_take(&cursor, sizeof *record);
    struct file_use use = {record_take_string(&cursor, FILE_PATH_SIZE)};
    record_take(&cursor, (cursor.end - cursor.at) % RECORD_ALIGNMENT);
    struct snapshot snapshot;
    if (!record || !use.path || record->operation >= FILE_OPERATION_COUNT ||
        (record->has_stack && !record_take_capture(&cursor, &snapshot)))
        return false;
    snapshot.time = event.time;
    memcpy(use.sums, record->sums, sizeof use.sums);
    use.operation = record->operation;
    use.snapshot = record->has_stack ? &snapshot : NULL;
    return emit_use(decoder, use, event, sink);
}

void read_tallies(const struct decoder *decoder, struct member_ring *ring, uint64_t since,
                  const struct event_sink *sink)
{
    struct member *member = ring->member;
    struct file_tally *tallies = (void *)member_ring_memory(ring)->data;
    if (!member->tallied) {
        member->tallied = g_malloc0(FILE_TALLY_COUNT * sizeof *member->tallied);
        member->tallies_unit = ring->unit;
    }
    size_t count = ring->unit == member->tallies_unit ? ring->reader.capacity / sizeof *tallies : 0;
    for (size_t i = 0; i < MIN(count, FILE_TALLY_COUNT); i++) {
        /* Pairs with the store in the runtime's find_tally(). */
        int32_t tid = atomic_load_explicit(&tallies[i].tid, memory_order_acquire);
        if (tid <= 0)
            return;
        char path[FILE_PATH_SIZE + 1];
        struct file_use use = {path};
        uint64_t any = 0;
        for (int sum = 0; sum < FILE_SUM_COUNT; sum++) {
            use.sums[sum] = atomic_load_explicit(&tallies[i].sums[sum], memory_order_relaxed) -
                            member->tallied[i][sum];
            member->tallied[i][sum] += use.sums[sum];
            any |= use.sums[sum];
        }
        if (!any)
            continue;
        *(char *)mempcpy(path, tallies[i].path, FILE_PATH_SIZE) = '\0';
        /* What is dated before its process's birth finds nobody to count for. */
        uint64_t time = MAX(since, tick_clock_time(&decoder->clock, tallies[i].first_ticks));
        struct event event = {
            .origin = ORIGIN_RUNTIME, time, member->pid, member_thread(member, tid)};
        member->corrupt_records += !emit_use(decoder, use, event, sink);
    }
}
