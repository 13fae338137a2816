/* The program's own markers, with their halves joined. */
#pragma once

#include "read/replay/state.h"

struct replay_markers *markers_create(struct replay *replay);
void markers_destroy(struct replay_markers *markers);

/* Both take any entry, and ignore those that are not their business. */
void markers_survey(struct replay_markers *markers, const struct entry_header *entry);
void markers_read(struct replay_markers *markers, const struct entry_header *entry);

/* Removes the intervals that turned out to end before the profile begins. */
void markers_finish(struct replay_markers *markers);
