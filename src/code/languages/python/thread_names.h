/* The names that the module "threading" has for its threads. */
#pragma once

#include "common/wire/python/objects.h"

/*
 * Of the thread with this id, whose stack holds `sp`. Newly allocated; NULL if it has none.
 * *threads starts as 0, and is kept from one call to the next.
 */
char *python_thread_name(struct python_reader *reader, uint64_t *threads, int32_t inner_id,
                         uint64_t sp);
