/* Threads that help their caller through a list of jobs. They start when they are first needed. */
#pragma once

#include <stddef.h>

struct crew *crew_create(unsigned helpers);
void crew_destroy(struct crew *crew);

/*
 * Calls `job` once for each index below `count`, and returns when all are done. The caller takes
 * jobs too, so it waits only for helpers that have begun one.
 */
void crew_run(struct crew *crew, unsigned helpers_wanted, size_t count,
              void (*job)(void *context, size_t index), void *context);
