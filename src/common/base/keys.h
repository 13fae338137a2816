/* GLib hash tables keyed by numbers, which fit in the key pointer. */
#pragma once

#include <glib.h>
#include <stdint.h>

G_STATIC_ASSERT(sizeof(void *) == sizeof(uint64_t));

static inline void *key_from_pair(uint32_t high, uint32_t low)
{
    return (void *)((uint64_t)high << 32 | low);
}

/* g_direct_hash() looks at the low half only. */
static inline guint key_hash(const void *key)
{
    return (uint64_t)key * UINT64_C(0x9e3779b97f4a7c15) >> 32;
}

/* For tables whose values are indexes. A key that is absent gives UINT32_MAX. */
static inline uint32_t index_by_key(GHashTable *table, const void *key)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(table, key)) - 1;
}

static inline uint32_t index_remember(GHashTable *table, const void *key, uint32_t index)
{
    g_hash_table_insert(table, (void *)key, GUINT_TO_POINTER(index + 1));
    return index;
}
