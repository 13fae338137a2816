/* Asks the recorder what only a file can tell; see wire/errand.h. */
#pragma once

#include "program/runtime/safe/link.h"

/* `path` is absolute, or NULL. Both answers are WIRE_UNKNOWN if none came in time. */
void errand_run(enum errand_kind kind, const char *path, uint64_t answers[2]);
