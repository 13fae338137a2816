/*
 * In a file, the totals by file and the kernel's counts are markers. So the viewer lists them, and
 * its upload can remove their paths.
 */
#pragma once

#include "read/formats/firefox/reader.h"
#include "read/formats/json_writer.h"

extern const struct fixed_schema file_total_schema, kernel_io_schema;

/* Appends the thread's, whose schemas are FILE_TOTAL_MARKER and KERNEL_IO_MARKER. */
void add_file_markers(const struct profile *profile, const struct profile_thread *thread,
                      Column *markers);
/* The payload of such a marker; nothing for any other. */
void write_file_values(yajl_gen json, const struct profile *profile,
                       const struct profile_thread *thread, const struct profile_marker *marker);

/* Returns false for a marker of any other type. */
bool read_file_marker(struct firefox_reader *reader, uint32_t thread,
                      const struct profile_marker *marker, const char *type, struct json payload);
