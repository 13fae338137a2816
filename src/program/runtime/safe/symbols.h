/*
 * Finds symbols in the loaded objects' own tables. dlsym() may allocate, takes a lock, and is not
 * in every libc. This calls nothing, so it works in a signal handler and before any constructor.
 */
#pragma once

#include <link.h>
#include <stdbool.h>

/* The default version's address, or NULL: from any object, or from one loaded after the runtime. */
void *symbol_find(const char *name);
void *symbol_find_next(const char *name);
/* Of data or a plain function, in this object alone. */
void *symbol_find_in(const struct link_map *object, const char *name);

/* The first definition's entry in its object's table, and that object; both NULL if none. */
struct definition {
    const struct link_map *object;
    const Elf64_Sym *symbol;
};

struct definition symbol_define(const char *name);
struct definition symbol_define_from(const struct link_map *first, const char *name);

bool symbols_loader_is_musl(void);

/* The head of the loader's list, or NULL. */
struct link_map *symbols_first_object(void);

/* The loader's record of the object that holds the runtime. NULL in a static program. */
const struct link_map *symbols_own_object(void);

/* An entry of a dynamic section, which may be NULL. 0 if there is none. */
uintptr_t dynamic_value(const Elf64_Dyn *dynamic, Elf64_Sxword tag);
const void *dynamic_address(const Elf64_Dyn *dynamic, Elf64_Sxword tag, uintptr_t bias);
