#include "record/wakes/pairs.h"

#include "common/base/keys.h"

#define GENERATION_SIZE 32768
#define MOST_CALLERS 1024

struct caller {
    uint64_t end, errand;
};

struct pairs {
    GHashTable *young, *old;
    GArray *callers; /* that have not been accepted yet, oldest first */
};

struct pairs *pairs_create(void)
{
    struct pairs pairs = {g_hash_table_new(key_hash, NULL), g_hash_table_new(key_hash, NULL),
                          g_array_new(false, false, sizeof(struct caller))};
    return g_memdup2(&pairs, sizeof pairs);
}

void pairs_destroy(struct pairs *pairs)
{
    g_hash_table_unref(pairs->young);
    g_hash_table_unref(pairs->old);
    g_array_unref(pairs->callers);
    g_free(pairs);
}

static void join(struct pairs *pairs, uint64_t one, uint64_t other)
{
    if (g_hash_table_size(pairs->young) >= GENERATION_SIZE) {
        g_hash_table_unref(pairs->old);
        pairs->old = pairs->young;
        pairs->young = g_hash_table_new(key_hash, NULL);
    }
    g_hash_table_insert(pairs->young, (void *)one, (void *)other);
    g_hash_table_insert(pairs->young, (void *)other, (void *)one);
}

/* A listener accepts one process's connections in the order in which they were made. */
void pairs_note(struct pairs *pairs, const struct touch *touch)
{
    GArray *callers = pairs->callers;
    if (touch->role == ROLE_PAIRED) {
        join(pairs, touch->id, touch->detail);
    } else if (touch->role == ROLE_CONNECTING) {
        if (callers->len == MOST_CALLERS)
            g_array_remove_index(callers, 0);
        g_array_append_vals(callers, &(struct caller){touch->id, touch->detail}, 1);
    }
    for (unsigned i = 0; touch->role >= ROLE_REFUSED && i < callers->len; i++) {
        struct caller caller = g_array_index(callers, struct caller, i);
        if (touch->role == ROLE_REFUSED ? caller.end != touch->id : caller.errand != touch->detail)
            continue;
        if (touch->role == ROLE_ACCEPTED)
            join(pairs, touch->id, caller.end);
        g_array_remove_index(callers, i);
        return;
    }
}

uint64_t pairs_other_end(struct pairs *pairs, uint64_t end)
{
    uint64_t other = (uint64_t)g_hash_table_lookup(pairs->young, (void *)end);
    if (!other && (other = (uint64_t)g_hash_table_lookup(pairs->old, (void *)end)))
        join(pairs, end, other);
    return other;
}
