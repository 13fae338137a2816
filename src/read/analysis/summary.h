/* The closing summary of a recording: a screen or less. */
#pragma once

#include <stdio.h>

#include "read/profile/profile.h"

/* Findings, times, where threads ran and waited, coverage, and how to open `path` unless NULL. */
void summary_print(const struct profile *profile, const char *path, FILE *out);
