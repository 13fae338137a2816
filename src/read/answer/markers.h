/* How often each kind of marker occurs, and how long it lasts. */
#pragma once

#include "read/profile/profile.h"

/* The times are those of the markers with both ends, and NAN if there are none. */
struct marker_statistics {
    const char *name;
    size_t count;
    double total, median, p90, p99, longest;
};

/* struct marker_statistics for each name, by total and then by count. */
GArray *marker_statistics(const struct profile *profile);
