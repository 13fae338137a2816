/* The Gecko format says all that it knows of a frame in one string, its location. */
#pragma once

#include "read/profile/profile.h"

/* Where a process had a library mapped. */
struct gecko_mapping {
    uint64_t start, end, offset;
    uint32_t library;
};

/* Newly allocated. */
char *gecko_location_format(const struct profile *profile, const struct profile_frame *frame);

/*
 * A frame with its function and address filled in. A return address is moved back into its call,
 * and an address in a library gets a function called "libfoo.so+0x1a40".
 */
struct profile_frame gecko_location_parse(struct profile *profile, const char *location,
                                          const GArray *mappings, bool is_caller);
