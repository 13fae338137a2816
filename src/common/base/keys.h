/* GLib hash tables keyed by 64-bit numbers, which fit in the key pointer. */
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
