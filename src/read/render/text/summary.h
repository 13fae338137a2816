/* The closing summary of a recording: a screen or less. */
#pragma once

#include <stdio.h>

#include "read/profile/profile.h"

/* The critical path first. It ends with how to open `path`, unless that is NULL. */
void summary_print(const struct profile *profile, const char *path, FILE *out);
