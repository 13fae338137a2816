/* Watches the events for what --save-on names: a stall, or a marker that lasts too long. */
#pragma once

#include <glib.h>

#include "common/events/event.h"

struct trigger {
    char *marker; /* its name; NULL for a stall */
    uint64_t longest;
};

/* "stall:TIME" or "marker:NAME:TIME". Free trigger->marker. */
bool trigger_parse(const char *text, struct trigger *trigger, GError **error);

/* The list is borrowed. */
struct triggers *triggers_create(const struct trigger *list, size_t count);
void triggers_destroy(struct triggers *triggers);

/* Takes the events that have passed the stages. */
void triggers_accept(struct triggers *triggers, const struct event *event);

/* The first thing that has set one off since the last call, newly allocated; or NULL. */
char *triggers_take_cause(struct triggers *triggers);
