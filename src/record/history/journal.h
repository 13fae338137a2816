/*
 * A copy of the history on disk, which outlives a killed recorder. The file is a header, a
 * description of the recording, and a ring that holds the history's stream at its own offsets.
 * The header is rewritten so that it never covers bytes that are missing or being overwritten.
 */
#pragma once

#include "record/history/history.h"

#define JOURNAL_MAGIC "SETAEJNL"
#define JOURNAL_VERSION 1

struct journal_header {
    char magic[8];
    uint32_t version;
    uint32_t description_size;
    uint64_t capacity;   /* of the ring */
    uint64_t start, end; /* offsets in the stream */
    uint64_t whole_from;
};

static_assert(sizeof(struct journal_header) == 48, "the layout is fixed");

/* An earlier journal of that name is kept as PATH.old. */
struct journal *journal_create(const char *path, const char *description, uint64_t capacity,
                               GError **error);

/* After a failure the file is still valid, up to the previous update. */
bool journal_update(struct journal *journal, const struct history *history, GError **error);

/* Whether a recorder that still lives has its journal there. */
bool journal_is_being_written(const char *path);

const char *journal_path(const struct journal *journal);

/* False if it has been removed, or another recording to the same output has taken its name. */
bool journal_is_in_place(const struct journal *journal);

/* Accepts NULL. */
void journal_destroy(struct journal *journal, bool removes_file);

struct journal_contents {
    char *description;
    GBytes *stream;
    uint64_t whole_from;
};

bool journal_parse(const void *bytes, size_t size, struct journal_contents *contents,
                   GError **error);
