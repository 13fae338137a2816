/* Joining processes that are running already, with their threads and descendants. */
#pragma once

#include "commands/recorder/recording.h"

/* Notes the processes that have the options' ids or threads, if all can be recorded. */
bool attach_check(struct recording *recording, GError **error);

/* Drops perf events if they may not be opened on the process, unless the user insists on them. */
bool attach_try_perf(struct recording *recording, GError **error);

void attach_tree(struct recording *recording);
