#include "read/formats/numbering.h"

struct numbering numbering_create(void)
{
    return (struct numbering){g_hash_table_new(NULL, NULL), g_ptr_array_new()};
}

void numbering_clear(struct numbering *numbering)
{
    g_clear_pointer(&numbering->numbers, g_hash_table_unref);
    g_clear_pointer(&numbering->keys, g_ptr_array_unref);
}

uint32_t numbering_find(const struct numbering *numbering, const void *key)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(numbering->numbers, key)) - 1;
}

uint32_t number_of(struct numbering *numbering, const void *key)
{
    uint32_t number = numbering_find(numbering, key);
    if (number != UINT32_MAX)
        return number;
    g_ptr_array_add(numbering->keys, (void *)key);
    g_hash_table_insert(numbering->numbers, (void *)key, GUINT_TO_POINTER(numbering->keys->len));
    return numbering->keys->len - 1;
}
