/* Saving a recording. */
#pragma once

#include "commands/recorder/file_name.h"
#include "commands/recorder/recording.h"

/*
 * Saves a finished pipeline, using up its history. Returns a newly allocated line that says where.
 * A NULL pattern is the recording's own.
 * The final save talks on stderr unless it is quiet, and if it fails, says where the recording is.
 */
char *output_save(struct recording *recording, const char *pattern, GError **error);
