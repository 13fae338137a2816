/* A copy of the history on disk, which outlives a killed recorder. See journal_layout.h. */
#pragma once

#include "record/history/history.h"

/* An earlier journal of that name is kept as PATH.old. */
struct journal *journal_create(const char *path, const char *description, GError **error);

/* After a failure the file is still valid, up to the previous update. */
bool journal_update(struct journal *journal, const struct history *history, GError **error);
/* The same without waiting. It leaves news for later if the disk is busy, or if there is much. */
bool journal_update_soon(struct journal *journal, const struct history *history, GError **error);
bool journal_is_behind(const struct journal *journal);

/* Whether a recorder that still lives has its journal there. */
bool journal_is_being_written(const char *path);

const char *journal_path(const struct journal *journal);

/* False if it has been removed, or another recording to the same output has taken its name. */
bool journal_is_in_place(const struct journal *journal);

/* Empties the file of one that has failed. Returns false if that was done before. */
bool journal_give_up_room(const struct journal *journal);

/* Accepts NULL. An empty file is always removed. */
void journal_destroy(struct journal *journal, bool removes_file);
