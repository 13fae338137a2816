/* Changes to a copy of an environment. Nothing here allocates: the caller provides the memory. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define PRELOAD_NAME "libsetae-preload.so"
/*
 * Beside the library. glibc's loader puts the kind of CPU for the variable, so a 32-bit program
 * gets an empty library instead of an error. musl's takes the name as it stands.
 */
#define PRELOAD_FOR_ANY_CPU "setae/$PLATFORM/" PRELOAD_NAME

struct environment_change {
    const char *session_entry; /* "NAME=TEXT" to add, or NULL */
    bool removes_session;
    const char *preload; /* the path to add to LD_PRELOAD, or NULL */
    bool removes_preload;
};

/* Like getenv(), in the given environment, which may be NULL. */
const char *environment_get(char *const *environment, const char *name);

size_t environment_count(char *const *environment);
bool environment_has_preload(char *const *environment);

/* How many pointers' worth of memory environment_apply() needs. */
size_t environment_room(char *const *environment, const struct environment_change *change);

/* Returns `room`. Unchanged entries are borrowed from `environment`. */
char **environment_apply(char *const *environment, const struct environment_change *change,
                         char **room);
