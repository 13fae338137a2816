/* Changes to a copy of an environment. Nothing here allocates: the caller provides the memory. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "common/wire/image.h"

#define PRELOAD_NAME "libsetae-preload.so"
#define ASAN_ANY_LINK_ORDER "verify_asan_link_order=0"

struct environment_change {
    const char *session_entry; /* "NAME=TEXT" to add, or NULL */
    bool removes_session;
    const char *preload; /* the path to add to LD_PRELOAD, or NULL */
    bool removes_preload;
    bool relaxes_asan;
};

/* Adds the runtime to LD_PRELOAD for an image that can take it, and removes it where it would harm.
 */
void environment_plan_preload(struct environment_change *change, const struct image *image,
                              const char *preload);

/* Like getenv(), in the given environment, which may be NULL. */
const char *environment_get(char *const *environment, const char *name);

size_t environment_count(char *const *environment);
bool environment_has_preload(char *const *environment);

/* How many pointers' worth of memory environment_apply() needs. */
size_t environment_room(char *const *environment, const struct environment_change *change);

/* Returns `room`. Unchanged entries are borrowed from `environment`. */
char **environment_apply(char *const *environment, const struct environment_change *change,
                         char **room);
