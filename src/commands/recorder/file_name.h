/* The names that a recording is saved under. */
#pragma once

#include <stdbool.h>

/* Replaces %p, %h, %r, %n, %% and %t, which is now, numbered if that name is taken. Newly
 * allocated. */
char *output_expand(const char *pattern, const char *pid, unsigned save);

bool pattern_has(const char *pattern, char letter);
/* With 'p', "run.json.gz" becomes "run.%p.json.gz", unless it has a %p. Newly allocated. */
char *pattern_with(const char *pattern, char letter);

/* The rank that an MPI launcher or Slurm gave this process, or NULL. */
const char *launcher_rank(void);

/* Whether this is a file of its own, beside which a journal can stand. */
bool output_is_plain_file(const char *path);
