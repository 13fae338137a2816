/* Numbers keys from 0 in order of first use: for string tables, and tables of what is in use. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct numbering {
    GHashTable *numbers; /* for index_by_key() */
    GPtrArray *keys;     /* by number; compared as pointers, as interned strings can be */
} Numbering;

struct numbering numbering_create(void);
void numbering_clear(struct numbering *numbering);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Numbering, numbering_clear)

uint32_t number_of(struct numbering *numbering, const void *key);
