/* The last stage: it stores in the history what the recording's state lets through. */
#pragma once

#include "record/history/scribe.h"

struct archive *archive_create(struct history *history, module_describer *describe, void *context,
                               struct event_sink next);
void archive_destroy(struct archive *archive);
void archive_accept(void *archive, const struct event *event);

enum recording_state archive_state(const struct archive *archive);

/* Whether what is still true must be said again, before the chunk that first said it is dropped. */
bool archive_needs_restating(const struct archive *archive, enum history_share share);
