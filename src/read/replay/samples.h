/* Stretches as the profile's samples, with markers for the long waits. */
#pragma once

#include "read/replay/state.h"

#define LONG_WAIT (20 * MILLISECOND)

/* Takes any entry, and ignores those that are not its business. */
void samples_read(struct replay *replay, const struct entry_header *entry);

/* Fills each thread's time up to its end, and leaves its long gaps in replay->gaps. */
void samples_finish(struct replay *replay);
