/* The ways into an arena of the recording that membership.session names. */
#pragma once

#include "program/runtime/status.h"

/* These two take descriptors for a moment, and never wait. The second gives 0 or -errno. */
bool arenas_join_common(const struct status *status);
int arenas_join_own(void);

/*
 * Before the process gives up rights, or enters a sandbox: leaves any arena that it shares for one
 * of its own, with no descriptor. If there can be none it returns false, and is still a member.
 */
bool arenas_move(void);
