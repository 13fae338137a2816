#include "record/history/history.h"

#include <string.h>

#include "common/base/clock.h"

/* Dropping a chunk costs at most this part of the history. */
#define CHUNKS_PER_HISTORY 16
#define LARGEST_CHUNK (UINT64_C(4) << 20)
#define CHUNK_SLACK 4096

static size_t chunk_limit(const struct history *history)
{
    return MIN(history->budget / CHUNKS_PER_HISTORY, LARGEST_CHUNK);
}

static void open_chunk(struct history *history)
{
    size_t capacity = chunk_limit(history) + CHUNK_SLACK;
    struct chunk *chunk = g_malloc(sizeof *chunk + capacity);
    *chunk = (struct chunk){.offset = history->end, .closed = TIME_NEVER, .capacity = capacity};
    g_queue_push_tail(&history->chunks, chunk);
    history->opened = history->now;
    history->chunk_number++;
    history_append(history, ENTRY_CHUNK, 0, sizeof(struct entry_header));
}

static void drop_oldest(struct history *history)
{
    struct chunk *chunk = g_queue_pop_head(&history->chunks);
    history->size -= chunk->size;
    history->whole_from = MAX(history->whole_from, MIN(chunk->closed, history->now));
    g_free(chunk);
}

void history_init(struct history *history, uint64_t budget, uint64_t span, uint64_t now)
{
    *history = (struct history){.budget = budget, .span = span, .whole_from = now, .now = now};
    history->pauses = g_array_new(false, false, sizeof(struct history_pause));
    open_chunk(history);
}

void history_deinit(struct history *history)
{
    g_queue_clear_full(&history->chunks, g_free);
    g_array_unref(history->pauses);
}

static struct history_pause *pause_at(const struct history *history, unsigned index)
{
    return &g_array_index(history->pauses, struct history_pause, index);
}

void history_set_paused(struct history *history, bool is_paused)
{
    if (history->span && is_paused)
        g_array_append_vals(history->pauses, &(struct history_pause){history->now, TIME_NEVER}, 1);
    else if (history->span)
        pause_at(history, history->pauses->len - 1)->end = history->now;
}

/* Also forgets the pauses before it. */
static uint64_t start_of_span(struct history *history)
{
    uint64_t start = excess(history->now, history->span);
    unsigned old = history->pauses->len;
    for (; old && pause_at(history, old - 1)->end > start; old--) {
        const struct history_pause *pause = pause_at(history, old - 1);
        start = excess(start, MIN(pause->end, history->now) - pause->start);
    }
    g_array_remove_range(history->pauses, 0, old);
    return start;
}

void history_advance(struct history *history, uint64_t now)
{
    history->now = now;
    if (history->span == 0)
        return;
    uint64_t start = start_of_span(history);
    history->whole_from = MAX(history->whole_from, start);
    while (((struct chunk *)g_queue_peek_head(&history->chunks))->closed < history->whole_from)
        drop_oldest(history);
}

void history_make_room(struct history *history)
{
    struct chunk *chunk = history->chunks.tail->data;
    bool is_old =
        history->span && history->now - history->opened > history->span / CHUNKS_PER_HISTORY;
    if (chunk->size < chunk_limit(history) && !is_old)
        return;
    chunk->closed = history->now;
    open_chunk(history);
}

void *history_append(struct history *history, enum entry_type type, uint8_t detail, size_t size)
{
    size_t words = (size + ENTRY_ALIGNMENT - 1) / ENTRY_ALIGNMENT;
    size = words * ENTRY_ALIGNMENT;
    while (history->size + size > history->budget && history->chunks.length > 1)
        drop_oldest(history);

    struct chunk *chunk = history->chunks.tail->data;
    if (chunk->size + size > chunk->capacity) {
        size_t capacity = chunk->size + size + CHUNK_SLACK;
        chunk = history->chunks.tail->data = g_realloc(chunk, sizeof *chunk + capacity);
        chunk->capacity = capacity;
    }
    struct entry_header *header = memset(chunk->bytes + chunk->size, 0, size);
    *header = (struct entry_header){.type = type, .detail = detail, .words = words};
    chunk->size += size;
    history->size += size;
    history->end += size;
    return header;
}

void history_clear(struct history *history)
{
    while (!g_queue_is_empty(&history->chunks))
        drop_oldest(history);
    open_chunk(history);
}

GPtrArray *history_take_chunks(struct history *history)
{
    GPtrArray *chunks = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    for (struct chunk *chunk; (chunk = g_queue_pop_head(&history->chunks));)
        g_ptr_array_add(chunks,
                        g_bytes_new_with_free_func(chunk->bytes, chunk->size, g_free, chunk));
    return chunks;
}
