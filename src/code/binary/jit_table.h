/* The names that one process has given to code that it made, and when each came to hold. */
#pragma once

#include "code/binary/elf_file.h"

struct period {
    uint64_t from, to;
};

#define ANY_TIME ((struct period){0, UINT64_MAX})

struct jit_entry {
    struct address_range range;
    struct period made; /* at some moment in this */
    char name[];
};

struct jit_table *jit_table_create(void);
void jit_table_destroy(struct jit_table *table);

/* In the order in which the code was made. Returns false if the table is full. */
bool jit_table_add(struct jit_table *table, struct address_range range, struct period made,
                   const char *name);

/*
 * The entries that `address` may have belonged to during `when`, one for each name. Code that ran
 * before any entry for it was written may be that of any later one. Valid until the next call.
 */
const GPtrArray *jit_table_find(struct jit_table *table, uint64_t address, struct period when);
