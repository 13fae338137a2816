/* Writing a profile to a file, in any format. */
#pragma once

#include "read/formats/writers.h"

bool profile_format_parse(const char *name, enum profile_format *format, GError **error);
/* The format that a file's name suggests. */
bool profile_format_of_name(const char *path, enum profile_format *format, GError **error);

/*
 * The file has mode 0600 and appears whole or not at all; an earlier one becomes PATH.old. JSON is
 * gzipped unless the name ends in ".json". Warnings for the user go to stderr.
 */
bool profile_save(const struct profile *profile, const char *path,
                  const struct save_options *options, GError **error);

/* Of the file that profile_save() would write. It is made in memory; 0 if that fails. */
uint64_t profile_file_size(const struct profile *profile, const char *path,
                           const struct save_options *options);

/* Gzipped, to a descriptor that stays the caller's. Returns 0 or an errno. */
int profile_save_to_descriptor(const struct profile *profile, int descriptor,
                               const struct save_options *options);
