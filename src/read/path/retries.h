/* A script waits for something by running one command, with sleeps between, until it succeeds. */
#pragma once

#include "read/path/edge.h"

/*
 * Among the edges from `first` on, which are one thread's, makes the rounds of each such loop one
 * edge from the thread that it seems to have waited for. A loop without one is left as it is.
 */
void fold_retries(const struct profile *profile, Column *edges, size_t first);
