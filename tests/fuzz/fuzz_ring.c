/* Whatever a program leaves in its arena, from the rings through every stage to a profile. */
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "commands/recorder/pipeline.h"
#include "common/base/clock.h"
#include "fuzz.h"
#include "read/profile_builder/replay.h"
#include "record/rings/stream.h"

#define ARENA_SIZE (3 * ARENA_UNIT)

static volatile size_t touched;

static void touch_text(const char *text)
{
    touched += text ? strlen(text) : 0;
}

static void touch_snapshot(const struct snapshot *snapshot)
{
    if (snapshot && snapshot->size)
        touched += snapshot->bytes[0] + snapshot->bytes[snapshot->size - 1];
}

/* Reads all that a later stage may, for the sanitizers to judge. */
static void touch_event(void *context, const struct event *event)
{
    (void)context;
    if (event->type == EVENT_COUNTER)
        touch_text(event->counter.name);
    if (event->type == EVENT_SAMPLE)
        touch_snapshot(event->sample.snapshot);
    if (event->type == EVENT_ALLOCATION && event->allocation.kind != ALLOCATION_UNMAPPED)
        touch_snapshot(event->allocation.snapshot);
    if (event->type == EVENT_FILE_USE) {
        touch_text(event->file->path);
        touch_snapshot(event->file->snapshot);
    }
    if (event->type != EVENT_MARKER)
        return;
    const struct marker *marker = event->marker;
    g_assert(marker->start <= marker->end);
    touch_text(marker->name);
    touch_text(marker->text);
    touch_text(marker->category);
    touch_text(marker->stack_thread_name);
    touch_snapshot(marker->stack);
    for (uint32_t i = 0; marker->schema && i < marker->schema->field_count; i++) {
        touch_text(marker->schema->fields[i].key);
        touch_text(marker->values[i].string);
    }
}

static struct pipeline *open_pipeline(void)
{
    struct pipeline_options options = {
        {MILLISECOND, .has_timer = true}, .buffer_size = 1 << 20, .observer = {touch_event}};
    uint64_t now = clock_now();
    struct pipeline *pipeline = pipeline_create(&options, now);
    pipeline_accept(pipeline,
                    &(struct event){EVENT_THREAD_START, ORIGIN_PROC, now, getpid(), getpid(),
                                    .start = {.existed = true, .name = "fuzzed"}});
    return pipeline;
}

static void pass_on(void *pipeline, const struct event *event)
{
    pipeline_advance(pipeline, event->time);
    pipeline_accept(pipeline, event);
}

static void close_pipeline(struct pipeline *pipeline)
{
    pipeline_advance(pipeline, clock_now());
    pipeline_finish(pipeline, clock_now());
    g_autoptr(GKeyFile) description = g_key_file_new();
    struct history *history = &pipeline->history;
    g_autoptr(GPtrArray) stream = history_take_chunks(history);
    g_autoptr(Profile) profile =
        replay_history(&(struct replay_input){stream, history->whole_from, description}, NULL);
    touched += profile != NULL;
    pipeline_destroy(pipeline);
}

static void fill_ring(uint8_t *at, enum ring_kind kind, const uint8_t *data, size_t size)
{
    struct ring_label *label = (struct ring_label *)at;
    *label = (struct ring_label){{.pid = getpid()}, kind, .units = 1};
    struct ring *ring = ring_behind(label);
    size = MIN(size, ring_capacity(1) - RECORD_ALIGNMENT);
    memcpy(ring->data, data, size);
    ring->head = size - size % RECORD_ALIGNMENT;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int file = memfd_create("arena", MFD_ALLOW_SEALING);
    g_assert(ftruncate(file, ARENA_SIZE) == 0 && fcntl(file, F_ADD_SEALS, F_SEAL_SHRINK) == 0);
    uint8_t *arena = mmap(NULL, ARENA_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    fill_ring(arena + ARENA_UNIT, RING_LANE, data, size);
    fill_ring(arena + 2 * ARENA_UNIT, RING_MARKERS, data, size);
    struct arena_header *header = (struct arena_header *)arena;
    header->group_count = 1;
    header->groups[0].opened = unit_bits(1, 2);

    struct pipeline *pipeline = open_pipeline();
    struct runtime_stream stream;
    runtime_stream_init(&stream, MILLISECOND);
    roster_add_arena(&stream.roster, arena_map(file));
    /* First as records behind sound headers, and then over the headers too. */
    for (int round = 0; round < 2; round++) {
        runtime_stream_collect(&stream);
        runtime_stream_deliver(&stream, clock_now(), &(struct event_sink){pass_on, pipeline});
        pipeline_settle(pipeline, clock_now());
        for (size_t unit = 0; unit < ARENA_SIZE; unit += ARENA_UNIT)
            memcpy(arena + unit, data, MIN(size, ARENA_UNIT));
        header->move_count = 0; /* or it would look at this machine's segments */
    }
    close_pipeline(pipeline);
    runtime_stream_deinit(&stream);
    munmap(arena, ARENA_SIZE);
    close(file);
    return 0;
}
