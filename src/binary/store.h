/* The binaries that a recording has met, each opened once and known by its module number. */
#pragma once

#include "events/stack.h"

struct binary_store *binary_store_create(void);
void binary_store_destroy(struct binary_store *store);

/* NULL if the module has been released. */
const struct module_identity *binary_store_identity(const struct binary_store *store,
                                                    uint32_t module);

/* Closes the binaries that no process has had mapped since `time`. */
void binary_store_release_unused(struct binary_store *store, uint64_t time);
