/* A thread that answers the hooks' questions at once, whatever the loop is doing; see
 * wire/errand.h. */
#pragma once

#include "record/rings/census.h"

/*
 * For the arena in this file. `census` may be NULL. Returns NULL on failure, which leaves the
 * askers to their patience.
 */
struct errand_runner *errand_runner_start(int arena_file, struct census *census);
void errand_runner_stop(struct errand_runner *runner);
