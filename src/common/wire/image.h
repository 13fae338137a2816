/*
 * Looks at a program's file before it is run, to see whether the runtime can be preloaded into it.
 * Nothing here allocates or is a cancellation point, so it is safe in the child of vfork.
 */
#pragma once

#include <limits.h>
#include <stdbool.h>

#include "common/wire/obstacle.h"

struct image {
    bool is_runnable; /* false: exec is going to fail */
    bool needs_asan;  /* it links AddressSanitizer's shared runtime */
    enum obstacle obstacle;
};

/* For a script, this describes its interpreter. An empty path means `directory` itself. */
struct image image_inspect(int directory, const char *path);

/* The file that execvp() would run, given this PATH or NULL; `name` if there is none. */
const char *image_search(const char *name, const char *search_path, char buffer[PATH_MAX]);
