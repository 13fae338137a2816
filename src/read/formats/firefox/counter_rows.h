/*
 * A counter as the viewer needs it. It sums changes, of which it ignores the first, and joins the
 * rows by straight lines. So a row of no change comes first, and another ends each long pause.
 */
#pragma once

#include "read/profile/profile.h"

struct counter_row {
    double time, change, level;
};

/* Where two have the same time, the later one holds. */
GArray *counter_rows_of(const struct profile *profile, const struct profile_counter *counter);
