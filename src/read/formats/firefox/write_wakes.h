/*
 * Wakes and the path's legs. A table in each thread holds them for Setae. For the viewer they are
 * also shown as markers, which exist only in the file: no reader takes them into the model.
 */
#pragma once

#include "read/formats/firefox/writer.h"

/* An array for the writer's `links`. */
GArray *wake_links_of(const struct profile *profile);

/* Members of the thread's object "setae". */
void write_wakes(struct firefox_writer *writer, const struct profile_thread *thread);

/* Elements of the open list of schemas, and fields to add to a schema of the model's. */
void for_each_wake_schema(struct firefox_writer *writer,
                          void (*write)(struct firefox_writer *, const struct profile_schema *));
const struct profile_field *waker_fields_of(const struct profile_schema *schema, size_t *count);

/* Appends the markers of the writer's current thread. */
void add_wake_markers(const struct firefox_writer *writer, GArray *markers);
/* The payload of such a marker, or the waker of a wait; nothing for any other. */
void write_wake_values(struct firefox_writer *writer, const struct profile_marker *marker);
