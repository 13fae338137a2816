/*
 * The binaries that a recording has met, known by their module numbers.
 * An open file keeps its names when it is deleted, but also its space and its mount. So only files
 * on the mounts that the recorder itself stands on are kept open, and only while they are in use or
 * have a name. Of the others, copies are kept in memory, within a budget.
 */
#pragma once

#include "common/events/event.h"

struct binary_store *binary_store_create(void);
void binary_store_destroy(struct binary_store *store);

/* NULL if the module has been released. */
const struct module_identity *binary_store_identity(const struct binary_store *store,
                                                    uint32_t module);

/* Call it often. Exchanges for copies the deleted files that no process has mapped any more. */
void binary_store_let_go(struct binary_store *store, uint64_t now);

/* Closes the binaries that no process has had mapped since `time`. */
void binary_store_release_unused(struct binary_store *store, uint64_t time);

/* Drops the tables that have not been used since the last call. No rule may be cached meanwhile. */
void binary_store_shed(struct binary_store *store);

/* For the unwinder and the symbolizer. A binary without users is valid until the next release. */

/* NULL for anonymous memory and its like, whose code was made at run time. */
struct binary *binary_store_for_mapping(struct binary_store *store, int32_t pid, uint64_t time,
                                        const struct event_mapping *mapping);
/* New modules for the code that this process makes at run time. */
struct binary *binary_store_for_perf_map(struct binary_store *store, int32_t pid);
struct binary *binary_store_for_jitdump(struct binary_store *store, int32_t pid, uint64_t time,
                                        const char *path);
struct binary *binary_store_for_kernel(struct binary_store *store);

/* Both return NULL if the store does not hold it. They change nothing. */
struct binary *binary_store_get(const struct binary_store *store, uint32_t module);
const struct binary *binary_store_find(const struct binary_store *store,
                                       const struct module_identity *identity);

/* Each mapping of a binary is one use. */
void binary_use(struct binary *binary);
void binary_end_use(struct binary *binary, uint64_t time);
