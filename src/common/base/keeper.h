/* Owns things that all live equally long, so that whoever makes them needs no destructor. */
#pragma once

#include "common/base/column.h"

/* A list of what to free: g_array_unref() ends it. */
typedef GArray Keeper;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Keeper, g_array_unref)
Keeper *keeper_create(void);

/* Returns `thing`. */
void *keep(Keeper *keeper, void *thing, GDestroyNotify destroy);

/* These make something new. The first takes an initializer. */
#define kept_struct(keeper, type, ...) \
    ((type *)keep(keeper, g_memdup2(&(type){__VA_ARGS__}, sizeof(type)), g_free))
#define kept_array(keeper, type) \
    ((GArray *)keep(keeper, g_array_new(FALSE, FALSE, sizeof(type)), (GDestroyNotify)g_array_unref))
#define kept_column(keeper, type) \
    ((Column *)keep(keeper, column_of(type), (GDestroyNotify)column_destroy))
GPtrArray *kept_list(Keeper *keeper, GDestroyNotify free_item);
GHashTable *kept_table(Keeper *keeper, GHashFunc hash, GEqualFunc equal, GDestroyNotify free_key,
                       GDestroyNotify free_value);
/* A table whose keys are pointers or numbers. */
GHashTable *kept_map(Keeper *keeper, GDestroyNotify free_value);
