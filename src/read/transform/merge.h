/* Several profiles on one timeline, with host and rank in the names of their processes. */
#pragma once

#include "read/profile/profile.h"

enum alignment {
    ALIGN_CLOCK, /* by each host's wall clock, so that clock skew shifts a host's tracks */
    ALIGN_START, /* all start together */
};

/* `merged` starts as profile_create() leaves it. After a failure it is as it was. */
bool merge_add(struct profile *merged, const struct profile *part, enum alignment alignment,
               GError **error);

/* Call once, after the last part. Adds a finding, if there are several ranks. */
void merge_name_slowest_rank(struct profile *merged);
