/*
 * Allocations as the viewer has them: on the main thread, a row for each and another for its free,
 * joined by an address. Ours are serial numbers.
 */
#pragma once

#include "read/formats/firefox/reader.h"

#define ALLOCATION_TYPE "Native allocation"

struct allocation_row {
    double time, address;
    double size;    /* negative for a free */
    uint32_t stack; /* PROFILE_NONE for a free */
    int32_t tid;
    double count; /* Setae's own: negative for an allocation that is carried */
};

/* In time order. Empty but for a main thread. */
Column *allocation_rows_of(const struct profile *profile, const struct profile_thread *thread);

void add_allocation_row(struct firefox_reader *reader, uint32_t process,
                        const struct allocation_row *row);
