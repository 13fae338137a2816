/* The words through which the loaded objects reach each other's functions. */
#pragma once

#include <link.h>
#include <stdbool.h>

struct slot {
    void **address;
    const Elf64_Sym *symbol;
    const char *name;
    uint32_t type; /* of its relocation */
};

struct slot_visitor {
    /* Called before the object's slots. May be NULL. */
    void (*enter)(const struct dl_phdr_info *object, void *context);
    /* May be NULL for one object. */
    void (*visit)(const struct dl_phdr_info *object, const struct slot *slot, void *context);
    void *context;
};

/* Holds the loader's lock meanwhile. An object may be visited more than once. */
void slots_visit(const struct slot_visitor *visitor);

/* The same for one shared object, of any namespace, that the caller keeps loaded. */
void slots_visit_in(const struct link_map *object, const struct slot_visitor *visitor);

bool object_holds(const struct dl_phdr_info *object, const void *address);

/* Makes a part of one segment writable, or as it was. False if that is not allowed. */
bool object_open(const struct dl_phdr_info *object, const void *start, size_t size, bool is_open);

/* Stores a word in the object, whatever its page's protection. False if that is not allowed. */
bool object_write(const struct dl_phdr_info *object, void **address, void *value);
