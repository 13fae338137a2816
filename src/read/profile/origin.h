/* Which host and rank a process of a merged profile came from. Every result is newly allocated. */
#pragma once

#include "read/profile/profile.h"

/* "node7, rank 3", or whichever of the two is known; empty if neither is. */
char *origin_text(const char *host, double rank);

/* "app (node7, rank 3)", and "app" again. Each leaves alone a name that has its form already. */
char *process_tagged_name(const struct profile_process *process);
char *process_untagged_name(const struct profile_process *process);
