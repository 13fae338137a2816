/* Takes out of a part of a profile what it would still tell of the rest. */
#pragma once

#include "read/profile/profile.h"

/*
 * Of the threads and processes that are not in `part`: their names in findings and markers, their
 * command, and the paths of libraries that only they used.
 */
void profile_scrub(struct profile *part, const struct profile *whole);
