/* From the name in a symbol table to the name in the source. */
#pragma once

#include <stdbool.h>

bool is_mangled(const char *symbol);

/*
 * Newly allocated. C++, Rust and D names are demangled, and Ada's if it may be one. Symbol versions
 * go, and so do the suffixes of the copies that an optimiser makes, so that `parse.cold` and
 * `parse.isra.0` are both `parse`.
 */
char *demangle(const char *symbol, bool may_be_ada);
