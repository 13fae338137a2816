/* What went wrong in a run, in sentences, and the markers that show where. */
#pragma once

#include "read/replay/state.h"

/* A Starved, Throttled or Stopped marker for each of replay->gaps. */
void findings_mark_gaps(struct replay *replay);

/* Adds the findings about the program and the machine, the costliest first. */
void findings_add(struct replay *replay);
