#include "common/base/keeper.h"

struct kept {
    void *thing;
    GDestroyNotify destroy;
};

static void let_go(void *data)
{
    const struct kept *kept = data;
    kept->destroy(kept->thing);
}

Keeper *keeper_create(void)
{
    Keeper *keeper = g_array_new(FALSE, FALSE, sizeof(struct kept));
    g_array_set_clear_func(keeper, let_go);
    return keeper;
}

void *keep(Keeper *keeper, void *thing, GDestroyNotify destroy)
{
    g_array_append_vals(keeper, &(struct kept){thing, destroy}, 1);
    return thing;
}

GPtrArray *kept_list(Keeper *keeper, GDestroyNotify free_item)
{
    return keep(keeper, g_ptr_array_new_with_free_func(free_item),
                (GDestroyNotify)g_ptr_array_unref);
}

GHashTable *kept_table(Keeper *keeper, GHashFunc hash, GEqualFunc equal, GDestroyNotify free_key,
                       GDestroyNotify free_value)
{
    return keep(keeper, g_hash_table_new_full(hash, equal, free_key, free_value),
                (GDestroyNotify)g_hash_table_unref);
}

GHashTable *kept_map(Keeper *keeper, GDestroyNotify free_value)
{
    return kept_table(keeper, NULL, NULL, NULL, free_value);
}
