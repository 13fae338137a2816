/* The libraries of compiled languages, which need no help to be unwound. */
#pragma once

#include "code/languages/standard_library.h"

extern const struct native_library {
    const char *wrappers; /* standard functions that the compiler often puts in the program */
    const char *runtimes; /* a scheduler or collector that is linked into the program */
    const char *starters, *system_libraries;
    const struct waiting_function *system_calls; /* without their leading underscores */
    const struct waiting_function *waits;
} native_library;
