/*
 * Finds what a pattern with * and ? names, and sets its entry of `factors`. If it names nothing,
 * the error offers the nearest names.
 */
#pragma once

#include "read/profile/profile.h"

/* A C++ function may be named without its parameters. */
bool match_functions(const struct profile *profile, const char *pattern, double factor,
                     double *factors, GError **error);

/* By a process's command line, its program, its label or its entry in `targets`. */
bool match_commands(const struct profile *profile, const GArray *labels, const char **targets,
                    const char *pattern, double factor, double *factors, GError **error);
