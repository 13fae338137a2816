/*
 * The execs that processes have said they would try. Most are settled by the new image's own word,
 * or by word of their failure. Of the rest, the recorder says what ran and why it did not join.
 */
#pragma once

#include <glib.h>

#include "common/events/event.h"
#include "common/wire/obstacle.h"

struct attempt {
    uint64_t time;
    const char *name, *path;
    struct event_arguments arguments;
    enum obstacle obstacle;
};

struct attempts *attempts_create(void);
void attempts_destroy(struct attempts *attempts);

/* The first two may emit the events of an image that has come and gone without joining. */
void attempts_add(struct attempts *attempts, int32_t pid, const struct attempt *attempt,
                  const struct event_sink *sink);
void attempts_note_image(struct attempts *attempts, int32_t pid, uint64_t time, const char *name,
                         const struct event_sink *sink);
void attempts_note_failure(struct attempts *attempts, int32_t pid);
void attempts_note_reaping(struct attempts *attempts, int32_t pid);

/* After all that is in sight has been decoded. */
void attempts_settle(struct attempts *attempts, uint64_t now, const struct event_sink *sink);

/* Tells of a new image, and of its obstacle if it has one. The path does not count. */
void attempt_emit(const struct attempt *attempt, int32_t pid, const struct event_sink *sink);
