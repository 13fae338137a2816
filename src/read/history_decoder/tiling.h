/* Stored stretches as the pieces that tile each thread's time, whatever the history lacks. */
#pragma once

#include "read/history_decoder/past.h"

typedef void stretch_sink(struct past *past, const struct past_thread *thread,
                          const struct past_stretch *stretch);

void tiling_survey_pause(struct past *past, const struct entry_pause *entry);

/* Takes any entry, and ignores those that are not its business. */
void tiling_read(struct past *past, const struct entry_header *entry, stretch_sink *sink);

/* Fills each thread's time up to its end. */
void tiling_finish(struct past *past, stretch_sink *sink);
