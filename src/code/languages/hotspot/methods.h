/* Java methods, by the addresses that HotSpot knows them by. */
#pragma once

#include "code/languages/commons.h"
#include "code/languages/hotspot/vm.h"

struct method {
    struct script_function *function;
    struct address_range bytecode;
    GArray *lines;
    uint64_t read_at;
};

struct methods {
    struct vm *vm;
    struct script_commons *commons;
    GHashTable *by_address;
    uint64_t now;
};

void methods_init(struct methods *methods, struct vm *vm, struct script_commons *commons);
void methods_deinit(struct methods *methods);

/* NULL unless the address is a method's. The result lasts until the next call. */
const struct method *methods_find(struct methods *methods, uint64_t address);

/* Of the bytecode at this index; 0 if it is unknown. */
uint32_t method_line(const struct method *method, int64_t index);
