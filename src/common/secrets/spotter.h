/* Finds secrets by their form, or by what stands before them. It remembers nothing. */
#pragma once

#include <glib.h>
#include <stdbool.h>

struct spot {
    const char *start, *end;
    bool is_certain; /* or else it is only safer to hide it here, and it may be any word */
};

/* Appends a struct spot for each, by their starts. They may overlap. A command's arguments are each
 * followed by NUL. */
void spot_secrets(const char *text, size_t size, bool is_command, GArray *spots);
