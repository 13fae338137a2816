/* Counter entries as the profile's tracks. The machine's go with the first process. */
#pragma once

#include "read/replay/state.h"

void counters_read(struct replay *replay, const struct entry_counter *entry);

/* Carries each level on to the end of its process, and gives the machine's averages as facts. */
void counters_finish(struct replay *replay);
