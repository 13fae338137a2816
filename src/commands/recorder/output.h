/* Where a recording is saved, and the saving. */
#pragma once

#include "commands/recorder/recording.h"

/* Replaces %p, %h, %r, %t and %%. Newly allocated. */
char *output_expand(const struct recording *recording, const char *pattern, const char *pid);

/* The rank that an MPI launcher or Slurm gave this process, or NULL. */
const char *launcher_rank(void);

/* Whether this is a file of its own, beside which a journal can stand. */
bool output_is_plain_file(const char *path);

/*
 * Saves a finished pipeline, using up its history. Returns a newly allocated line that says where.
 * The last save talks on stderr unless it is quiet, and if it fails, says where the recording is.
 */
char *output_save(struct recording *recording, const char *pattern, bool is_last, GError **error);
