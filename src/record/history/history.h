/*
 * The recording so far, within a budget of memory. Each kind of data is a stream of entries in
 * chunks, and has a share of the budget: it may use what the others leave free, and when room runs
 * out, the kind that is furthest over its share loses its oldest chunk.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "common/stored/entries.h"

struct chunk {
    uint64_t offset; /* in its stream, dropped chunks included */
    uint64_t opened;
    uint64_t closed; /* nothing in it is later than this */
    uint64_t items;  /* see history_count() */
    size_t size, capacity;
    uint8_t bytes[];
};

struct history_loss {
    uint64_t start, end, count;
};

struct history_stream {
    GQueue chunks;         /* oldest first; the last is open */
    uint64_t size;         /* of the chunks together */
    uint64_t end;          /* the offset of the next byte */
    uint32_t chunk_number; /* of the open chunk, from 1 */
    uint64_t cut_offset;
    uint64_t restated_at, restated_offset;
    struct history_loss loss; /* since history_take_loss() */
};

struct history_pause {
    uint64_t start, end; /* end is TIME_NEVER while it lasts */
};

struct history {
    uint64_t budget; /* in bytes */
    uint64_t span;   /* the most time to keep; 0 for no limit */
    struct history_stream streams[SHARE_COUNT];
    uint64_t size;       /* of the streams together */
    uint64_t whole_from; /* nothing of SHARE_TIME after this has been dropped */
    uint64_t now, cut_at;
    struct secrets *secrets; /* borrowed; masks every string that is stored, unless it is NULL */
    GArray *pauses; /* struct history_pause, oldest first: they do not count toward the span */
};

#define HISTORY_MIN_BUDGET (UINT64_C(1) << 20)

void history_init(struct history *history, uint64_t budget, uint64_t span, uint64_t now);
void history_deinit(struct history *history);

/* No entry appended from here on may be about a time after `now`. Drops what is too old. */
void history_advance(struct history *history, uint64_t now);

/* Begins or ends a pause now. */
void history_set_paused(struct history *history, bool is_paused);

/* Starts a chunk unless a young one has room. Call it before entries that belong together. */
void history_make_room(struct history *history, enum history_share share);

/* Copies an entry, but for its header. Returns its zeroed tail, valid until the next call. */
void *history_append(struct history *history, enum history_share share, enum entry_type type,
                     uint8_t detail, const void *entry, size_t size, size_t tail_size);
/* With the fields of a struct entry_LAYOUT. Working them out may append other entries first. */
#define HISTORY_APPEND(history, share, type, layout, detail, tail_size, ...)                 \
    history_append(history, share, type, detail, &(struct entry_##layout){{0}, __VA_ARGS__}, \
                   sizeof(struct entry_##layout), tail_size)

/* The open chunk holds one more item, which counts as lost if the chunk is pushed out. */
void history_count(struct history *history, enum history_share share);

/* An item is lost now, without having been stored. */
void history_refuse(struct history *history, enum history_share share);

/* Returns false if nothing has been lost since the last call. */
bool history_take_loss(struct history *history, enum history_share *share,
                       struct history_loss *loss);

/*
 * What stays true, such as a counter's level, must be written again before the chunk that says it
 * is dropped. The limit is how many bytes of that a share can carry along, and still hold news.
 */
uint64_t history_restating_limit(const struct history *history, enum history_share share);
bool history_needs_restating(const struct history *history, enum history_share share);
void history_note_restated(struct history *history, enum history_share share);

/* Drops everything. The history is whole from now. */
void history_clear(struct history *history);

/*
 * What is written next goes to new chunks. The old ones stay until they are dropped, and are not
 * counted as lost if they are pushed out before that.
 */
void history_cut(struct history *history);
void history_drop_before_cut(struct history *history);

/* Hands over the chunks as GBytes, in the order of entries.h. Only history_deinit() may follow. */
GPtrArray *history_take_chunks(struct history *history);
