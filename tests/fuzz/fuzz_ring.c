/* Whatever a program leaves in its arena, from the rings to the events that they yield. */
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "fuzz.h"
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

static void fill_ring(uint8_t *at, enum ring_kind kind, const uint8_t *data, size_t size)
{
    struct ring *ring = (struct ring *)at;
    size = MIN(size, ARENA_UNIT - sizeof *ring - RECORD_ALIGNMENT);
    memcpy(ring->data, data, size);
    ring->shape = ARENA_UNIT | kind;
    ring->head = size - size % RECORD_ALIGNMENT;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int file = memfd_create("arena", MFD_ALLOW_SEALING);
    g_assert(ftruncate(file, ARENA_SIZE) == 0 && fcntl(file, F_ADD_SEALS, F_SEAL_SHRINK) == 0);
    uint8_t *arena = mmap(NULL, ARENA_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    fill_ring(arena + ARENA_UNIT, RING_LANE, data, size);
    fill_ring(arena + 2 * ARENA_UNIT, RING_MARKERS, data, size);
    ((struct arena_header *)arena)->used = ARENA_SIZE;

    struct runtime_stream stream;
    runtime_stream_init(&stream, MILLISECOND);
    runtime_stream_add(&stream, member_create(file, getpid(), getpid()), 0);
    /* First as records behind sound headers, and then over the headers too. */
    for (int round = 0; round < 2; round++) {
        runtime_stream_collect(&stream);
        runtime_stream_deliver(&stream, TIME_NEVER - 1, &(struct event_sink){touch_event});
        for (size_t unit = 0; unit < ARENA_SIZE; unit += ARENA_UNIT)
            memcpy(arena + unit, data, MIN(size, ARENA_UNIT));
    }
    runtime_stream_deinit(&stream);
    munmap(arena, ARENA_SIZE);
    close(file);
    return 0;
}
