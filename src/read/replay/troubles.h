/* What befell the recording itself: lateness, lost records and pauses. */
#pragma once

#include "read/replay/state.h"

void troubles_survey_pause(struct replay *replay, const struct entry_pause *entry);

/* Adds markers to the first thread, the counts of what was dropped, and any finding. */
void troubles_add(struct replay *replay);
