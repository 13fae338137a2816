#include "read/formats/numbering.h"

#include "common/base/keys.h"

struct numbering numbering_create(void)
{
    return (struct numbering){g_hash_table_new(NULL, NULL), g_ptr_array_new()};
}

void numbering_clear(struct numbering *numbering)
{
    g_clear_pointer(&numbering->numbers, g_hash_table_unref);
    g_clear_pointer(&numbering->keys, g_ptr_array_unref);
}

uint32_t number_of(struct numbering *numbering, const void *key)
{
    uint32_t number = index_by_key(numbering->numbers, key);
    if (number != UINT32_MAX)
        return number;
    g_ptr_array_add(numbering->keys, (void *)key);
    return index_remember(numbering->numbers, key, numbering->keys->len - 1);
}
