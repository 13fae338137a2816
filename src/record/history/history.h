/* The recording so far: a stream of entries in chunks, of which the oldest go first. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "record/history/entries.h"

struct chunk {
    uint64_t offset; /* in the whole stream, dropped chunks included */
    uint64_t closed; /* nothing in it is later than this */
    size_t size, capacity;
    uint8_t bytes[];
};

struct history_pause {
    uint64_t start, end; /* end is TIME_NEVER while it lasts */
};

struct history {
    uint64_t budget;     /* in bytes */
    uint64_t span;       /* the most time to keep; 0 for no limit */
    GQueue chunks;       /* oldest first; the last is open */
    uint64_t size;       /* of the chunks together */
    uint64_t end;        /* the offset of the next byte */
    uint64_t whole_from; /* nothing after this time has been dropped */
    uint64_t now, opened;
    GArray *pauses; /* struct history_pause, oldest first: they do not count toward the span */
    uint32_t chunk_number; /* of the open chunk, from 1 */
};

#define HISTORY_MIN_BUDGET (UINT64_C(1) << 20)

void history_init(struct history *history, uint64_t budget, uint64_t span, uint64_t now);
void history_deinit(struct history *history);

/* No entry appended from here on may be about a time after `now`. Drops what is too old. */
void history_advance(struct history *history, uint64_t now);

/* Begins or ends a pause now. */
void history_set_paused(struct history *history, bool is_paused);

/* Starts a new chunk if the open one is full or old. Call it before entries that belong together.
 */
void history_make_room(struct history *history);

/* A zeroed entry with its header filled in, valid until the next call. */
void *history_append(struct history *history, enum entry_type type, uint8_t detail, size_t size);

/* Drops everything. The history is whole from now. */
void history_clear(struct history *history);

/* Hands over the chunks as GBytes, oldest first. Only history_deinit() may follow. */
GPtrArray *history_take_chunks(struct history *history);

/* The offset of the oldest byte that is kept. */
static inline uint64_t history_start(const struct history *history)
{
    return history->end - history->size;
}
