#include "record/history/history.h"

#include <string.h>

#include "common/base/clock.h"

/* Dropping a chunk costs at most this part of the history. */
#define CHUNKS_PER_BUDGET 32
#define CHUNKS_PER_SPAN 16
#define LARGEST_CHUNK (UINT64_C(4) << 20)
#define CHUNK_SLACK 4096
#define RESTATINGS_PER_SHARE 3

/* When all want more, the budget is divided by these weights. */
static const unsigned weights[SHARE_COUNT] = {[SHARE_TIME] = 12,
                                              [SHARE_MARKERS] = 4,
                                              [SHARE_COUNTERS] = 1,
                                              [SHARE_MEMORY] = 4,
                                              [SHARE_FILES] = 2};

static size_t chunk_limit(const struct history *history)
{
    return MIN(history->budget / CHUNKS_PER_BUDGET, LARGEST_CHUNK);
}

static void open_chunk(struct history *history, enum history_share share)
{
    struct history_stream *stream = &history->streams[share];
    if (stream->chunks.tail)
        ((struct chunk *)stream->chunks.tail->data)->closed = history->now;
    size_t capacity = chunk_limit(history) + CHUNK_SLACK;
    struct chunk *chunk = g_malloc(sizeof *chunk + capacity);
    *chunk = (struct chunk){stream->end, history->now, TIME_NEVER, .capacity = capacity};
    g_queue_push_tail(&stream->chunks, chunk);
    stream->chunk_number++;
    history_append(history, share, ENTRY_CHUNK, share, &(struct entry_header){0},
                   sizeof(struct entry_header), 0);
}

/* NULL if there is none. */
static const struct chunk *oldest(struct history_stream *stream)
{
    return g_queue_peek_head(&stream->chunks);
}

static void drop_oldest(struct history *history, struct history_stream *stream)
{
    struct chunk *chunk = g_queue_pop_head(&stream->chunks);
    stream->size -= chunk->size;
    history->size -= chunk->size;
    g_free(chunk);
}

static void drop_before(struct history *history, uint64_t time)
{
    history->whole_from = MAX(history->whole_from, time);
    for (enum history_share share = 0; share < SHARE_COUNT; share++) {
        struct history_stream *stream = &history->streams[share];
        while (oldest(stream) && oldest(stream)->closed < history->whole_from)
            drop_oldest(history, stream);
    }
}

static void add_loss(struct history_stream *stream, struct history_loss more)
{
    struct history_loss *loss = &stream->loss;
    *loss = (struct history_loss){loss->count ? MIN(loss->start, more.start) : more.start,
                                  MAX(loss->end, more.end), loss->count + more.count};
}

/* Returns false if only open chunks are left. */
static bool push_out_chunk(struct history *history)
{
    struct history_stream *fullest = NULL;
    uint64_t most = 0;
    for (enum history_share share = 0; share < SHARE_COUNT; share++) {
        struct history_stream *stream = &history->streams[share];
        if (stream->chunks.length > 1 && stream->size / weights[share] >= most) {
            fullest = stream;
            most = stream->size / weights[share];
        }
    }
    if (!fullest)
        return false;
    struct history_loss loss = {oldest(fullest)->opened, oldest(fullest)->closed,
                                oldest(fullest)->items};
    bool is_being_saved = oldest(fullest)->offset < fullest->cut_offset;
    drop_oldest(history, fullest);
    if (fullest == &history->streams[SHARE_TIME]) {
        drop_before(history, loss.end);
        loss.count = 1; /* it is measured in time */
    }
    if (!is_being_saved)
        add_loss(fullest, loss);
    return true;
}

void history_init(struct history *history, uint64_t budget, uint64_t span, uint64_t now)
{
    *history = (struct history){.budget = budget, .span = span, .now = now};
    history->pauses = g_array_new(false, false, sizeof(struct history_pause));
    history_clear(history);
}

void history_deinit(struct history *history)
{
    history_clear(history);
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
    if (history->span)
        drop_before(history, start_of_span(history));
}

void history_make_room(struct history *history, enum history_share share)
{
    const GList *last = history->streams[share].chunks.tail;
    if (last) {
        struct chunk *chunk = last->data;
        bool is_old =
            history->span && history->now - chunk->opened > history->span / CHUNKS_PER_SPAN;
        if (chunk->size < chunk_limit(history) && !is_old)
            return;
    }
    open_chunk(history, share);
}

void *history_append(struct history *history, enum history_share share, enum entry_type type,
                     uint8_t detail, const void *entry, size_t entry_size, size_t tail_size)
{
    size_t words = (entry_size + tail_size + ENTRY_ALIGNMENT - 1) / ENTRY_ALIGNMENT;
    size_t size = words * ENTRY_ALIGNMENT;
    while (history->size + size > history->budget && push_out_chunk(history))
        continue;

    struct history_stream *stream = &history->streams[share];
    struct chunk *chunk = stream->chunks.tail->data;
    if (chunk->size + size > chunk->capacity) {
        size_t capacity = chunk->size + size + CHUNK_SLACK;
        chunk = stream->chunks.tail->data = g_realloc(chunk, sizeof *chunk + capacity);
        chunk->capacity = capacity;
    }
    struct entry_header *header =
        memcpy(memset(chunk->bytes + chunk->size, 0, size), entry, entry_size);
    *header = (struct entry_header){.type = type, .detail = detail, .words = words};
    chunk->size += size;
    stream->size += size;
    stream->end += size;
    history->size += size;
    return (char *)header + entry_size;
}

void history_count(struct history *history, enum history_share share)
{
    struct chunk *chunk = g_queue_peek_tail(&history->streams[share].chunks);
    if (chunk)
        chunk->items++;
}

void history_refuse(struct history *history, enum history_share share)
{
    add_loss(&history->streams[share], (struct history_loss){history->now, history->now, 1});
}

bool history_take_loss(struct history *history, enum history_share *share,
                       struct history_loss *loss)
{
    for (*share = 0; *share < SHARE_COUNT; ++*share) {
        *loss = history->streams[*share].loss;
        history->streams[*share].loss = (struct history_loss){0};
        if (loss->count)
            return true;
    }
    return false;
}

uint64_t history_restating_limit(const struct history *history, enum history_share share)
{
    unsigned total = 0;
    for (size_t i = 0; i < SHARE_COUNT; i++)
        total += weights[i];
    return history->budget / total * weights[share] / RESTATINGS_PER_SHARE;
}

bool history_needs_restating(const struct history *history, enum history_share share)
{
    const struct history_stream *stream = &history->streams[share];
    /* Every share loses what is older than the threads' time. */
    return stream->restated_at < history->streams[SHARE_TIME].restated_at ||
           stream->end - stream->restated_offset > history_restating_limit(history, share) ||
           (history->span &&
            history->now - stream->restated_at > history->span / RESTATINGS_PER_SHARE);
}

void history_note_restated(struct history *history, enum history_share share)
{
    struct history_stream *stream = &history->streams[share];
    stream->restated_at = history->now;
    stream->restated_offset = stream->end;
}

void history_clear(struct history *history)
{
    history->whole_from = history->now;
    for (enum history_share share = 0; share < SHARE_COUNT; share++) {
        struct history_stream *stream = &history->streams[share];
        while (oldest(stream))
            drop_oldest(history, stream);
        stream->loss = (struct history_loss){0};
        history_note_restated(history, share);
    }
}

void history_cut(struct history *history)
{
    history->cut_at = history->now;
    for (enum history_share share = 0; share < SHARE_COUNT; share++) {
        struct history_stream *stream = &history->streams[share];
        stream->cut_offset = stream->end;
        stream->loss = (struct history_loss){0};
    }
    for (enum history_share share = 0; share < SHARE_COUNT; share++) {
        if (history->streams[share].chunks.length)
            open_chunk(history, share);
    }
}

void history_drop_before_cut(struct history *history)
{
    history->whole_from = MAX(history->whole_from, history->cut_at);
    for (enum history_share share = 0; share < SHARE_COUNT; share++) {
        struct history_stream *stream = &history->streams[share];
        while (oldest(stream) && oldest(stream)->offset < stream->cut_offset)
            drop_oldest(history, stream);
    }
}

GPtrArray *history_take_chunks(struct history *history)
{
    GPtrArray *chunks = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    for (enum history_share share = 0; share < SHARE_COUNT; share++) {
        for (struct chunk *chunk; (chunk = g_queue_pop_head(&history->streams[share].chunks));)
            g_ptr_array_add(chunks,
                            g_bytes_new_with_free_func(chunk->bytes, chunk->size, g_free, chunk));
    }
    return chunks;
}
