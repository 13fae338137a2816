/*
 * Hooks that are put in at run time, and so cost nothing until they are asked for. Unlike exported
 * ones they come ahead of any preloaded library, and add no name that a program could test for.
 *
 * The function's entry in its object's symbol table is pointed at the hook, for the bindings to
 * come, and so is every slot that has been bound to it already.
 */
#pragma once

#include <stdbool.h>

#include "program/runtime/safe/symbols.h"

struct diversion {
    const char *name;
    void *hook;
    void **original;              /* set before the hook can be called */
    struct definition definition; /* all zero to leave the function alone */
};

/* An entry of a list, for a function that has a hook_NAME and a next_NAME. */
#define DIVERSION(name, ...) {#name, hook_##name, &next_##name, symbol_define(#name)},

/*
 * The calls that `spared` makes keep going to the originals; it may be NULL. Returns false if some
 * calls may still pass the hooks by.
 */
bool diversions_apply(const struct diversion *list, size_t count, const struct link_map *spared);

/*
 * The same in the namespace that starts with `first`. With NULL, it is only for the bindings to
 * come to the object that defines the first function.
 */
void diversions_apply_in(const struct link_map *first, const struct diversion *list, size_t count);
