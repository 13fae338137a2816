/*
 * What a reader must know of each language's own libraries. It goes by whole names and files, and
 * so serves old profiles as well as new ones. Each language's folder has its part, in library.c.
 */
#pragma once

#include <stdbool.h>

#include "code/languages/standard_library.h"
#include "common/events/script.h"

struct function_traits {
    bool is_standard;      /* the language brings it, so its caller is what a user can change */
    bool is_start_up;      /* near the root, it only starts a program or a thread */
    bool is_system_call;   /* the C library's: a recorder knows the purpose without it */
    unsigned char purpose; /* of any wait inside it */
    bool is_loader;        /* it stands between an import and its module */
    bool is_module;        /* whoever wrote it, a user can choose not to import it */
    bool is_runtime;       /* part of a scheduler or a collector, which no user changes */
    bool is_anonymous;     /* its name does not say where it is, as its caller's does */
};

/* For native code the language is LANGUAGE_NONE. `place` is its library, or a script's file. */
struct function_traits function_traits(enum script_language language, const char *name,
                                       const char *place);
