/* The closing summary of a recording: a screen or less. */
#pragma once

#include <stdio.h>

#include "profile/profile.h"

/* Findings, wall and CPU time, where threads ran and waited, coverage, and how to open `path`. */
void summary_print(const struct profile *profile, const char *path, FILE *out);
