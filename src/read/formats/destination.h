/* An output file that appears whole or not at all. "-", devices and pipes are written directly. */
#pragma once

#include "read/formats/output.h"

/* Writes the content; its failures are the output's. */
typedef void content_writer(void *context, struct output *output);

/* Whether the file could be made, without touching an existing one. */
bool destination_check(const char *path, GError **error);

/* The file has mode 0600, and an earlier one becomes PATH.old. */
bool destination_write(const char *path, bool is_compressed, content_writer *write_content,
                       void *context, GError **error);
