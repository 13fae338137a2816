/*
 * Wakes and the path's legs. A table in each thread holds them for Setae. For the viewer they are
 * also shown as markers, which exist only in the file.
 */
#pragma once

#include "read/formats/json_writer.h"
#include "read/formats/numbering.h"
#include "read/profile/profile.h"

/* Members of the thread's object "setae". */
void write_wakes(yajl_gen json, const struct profile *profile, const struct profile_thread *thread);

extern const struct fixed_schema wake_schema, leg_schema;

/* From each waker to the markers of the waits that it ended. */
GArray *wake_links_of(const struct profile *profile);

/* What the markers of one thread are written with. */
struct wake_writer {
    yajl_gen json;
    const struct profile *profile;
    const struct profile_thread *thread;
    const GArray *links;
    struct numbering *strings;
    GStringChunk *texts; /* keeps those of `strings` that the profile does not hold */
};

void add_wake_markers(struct wake_writer writer, Column *markers);
/* The payload of such a marker; nothing for any other. */
void write_wake_values(struct wake_writer writer, const struct profile_marker *marker);
