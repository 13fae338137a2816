/* The process's own environment. Not through getenv() and setenv(), which programs redefine. */
#pragma once

#include "common/wire/environment.h"

/* NULL if it is unset or empty, and always in a program that is setuid or the like. */
const char *environ_get(const char *name);

/* Safe while other threads read the environment: the old one is left as it is. */
void environ_change(const struct environment_change *change);

/* The program's arguments, or NULL. `given` is what a constructor got, which musl does not set. */
char *const *environ_arguments(char *const *given);
