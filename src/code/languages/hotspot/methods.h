/* Java methods, by the addresses that HotSpot knows them by. */
#pragma once

#include "code/languages/commons.h"
#include "code/languages/hotspot/lifetimes.h"
#include "code/unwind/address_space.h"

struct method {
    struct script_function *function;
    struct address_range bytecode;
    GArray *lines;
    uint64_t identity;
    struct lifetime lifetime;
    uint64_t on_stack_at; /* the latest time known */
};

struct methods {
    struct vm *vm;
    struct script_commons *commons;
    GHashTable *by_address;
    GHashTable *kotlin_lines; /* by class */
    struct lifetimes lifetimes;
};

void methods_init(struct methods *methods, struct vm *vm, struct script_commons *commons);
void methods_deinit(struct methods *methods);

/* Whether the address is a method's, or has been. */
bool methods_exists(struct methods *methods, uint64_t address);

/* The method that had this address when the stack was taken, or NULL. It lasts until the next call.
 */
const struct method *methods_find(struct methods *methods, uint64_t address);

/* Of the bytecode at this index; 0 if it is unknown. */
uint32_t method_line(const struct method *method, int64_t index);
