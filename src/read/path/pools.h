/*
 * Threads that take their work from a common queue leave no edges, but they are born together and
 * kept about equally busy. When one of them gets quicker, it may relieve the others.
 */
#pragma once

#include "read/path/build.h"

/* By thread, the first of its pool, which may be itself. `work` is by thread; `build` may be NULL.
 */
uint32_t *find_pools(const struct profile *profile, const struct build *build, const double *work);
