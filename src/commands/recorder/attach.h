/* Joining a process that is running already, with its threads and descendants. */
#pragma once

#include "commands/recorder/recording.h"

/* Returns the process that has this id or thread, or 0 if it cannot be recorded. */
int32_t attach_check(int32_t pid, GError **error);

/* Drops perf events if they may not be opened on the process, unless the user insists on them. */
bool attach_try_perf(struct recording *recording, GError **error);

void attach_tree(struct recording *recording);
