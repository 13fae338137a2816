#include "code/binary/jit_table.h"

#include <string.h>

#include "common/base/keys.h"

#define BLOCK_BITS 10
#define LARGEST_CODE (64 << 20)
/* A block with this many entries forgets the oldest that a new one replaces. */
#define CROWDED_BLOCK 128
#define MEMORY_BUDGET (128 << 20)
#define BLOCK_COST 96

struct jit_table {
    GHashTable *blocks; /* by the high bits of an address: the entries that reach into it */
    GPtrArray *found;
    size_t size;
};

struct jit_table *jit_table_create(void)
{
    struct jit_table *table = g_new0(struct jit_table, 1);
    table->blocks = g_hash_table_new_full(key_hash, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    table->found = g_ptr_array_new();
    return table;
}

void jit_table_destroy(struct jit_table *table)
{
    g_hash_table_unref(table->blocks);
    g_ptr_array_unref(table->found);
    g_free(table);
}

/* An entry is charged to each of its blocks, in equal parts. */
static size_t cost_in_block(struct jit_entry *entry)
{
    uint64_t blocks = ((entry->range.end - 1) >> BLOCK_BITS) - (entry->range.start >> BLOCK_BITS);
    return sizeof entry + g_rc_box_get_size(entry) / (blocks + 1);
}

static void add_to_block(struct jit_table *table, uint64_t number, struct jit_entry *entry)
{
    GPtrArray *block = g_hash_table_lookup(table->blocks, (void *)number);
    if (!block) {
        block = g_ptr_array_new_with_free_func(g_rc_box_release);
        g_hash_table_insert(table->blocks, (void *)number, block);
        table->size += BLOCK_COST;
    }
    for (guint i = 0; block->len >= CROWDED_BLOCK && i < block->len; i++) {
        struct jit_entry *old = block->pdata[i];
        if (old->range.start < entry->range.end && entry->range.start < old->range.end) {
            table->size -= cost_in_block(old);
            g_ptr_array_remove_index(block, i);
            break;
        }
    }
    g_ptr_array_add(block, g_rc_box_acquire(entry));
    table->size += cost_in_block(entry);
}

bool jit_table_add(struct jit_table *table, struct address_range range, struct period made,
                   const char *name)
{
    if (table->size > MEMORY_BUDGET)
        return false;
    if (range.end <= range.start || range.end - range.start > LARGEST_CODE || !*name)
        return true;
    size_t size = strlen(name) + 1;
    struct jit_entry *entry = g_rc_box_alloc(sizeof *entry + size);
    *entry = (struct jit_entry){range, made};
    memcpy(entry->name, name, size);
    for (uint64_t at = range.start >> BLOCK_BITS; at <= (range.end - 1) >> BLOCK_BITS; at++)
        add_to_block(table, at, entry);
    g_rc_box_release(entry);
    return true;
}

static gboolean have_one_name(const void *a, const void *b)
{
    return strcmp(((const struct jit_entry *)a)->name, ((const struct jit_entry *)b)->name) == 0;
}

static void collect(GPtrArray *found, const GPtrArray *block, uint64_t address, struct period when)
{
    for (guint i = block->len; i-- > 0;) {
        struct jit_entry *entry = block->pdata[i];
        if (!range_contains(entry->range, address) || entry->made.from > when.to)
            continue;
        if (!g_ptr_array_find_with_equal_func(found, entry, have_one_name, NULL))
            g_ptr_array_insert(found, 0, entry);
        if (entry->made.to < when.from)
            return;
    }
}

const GPtrArray *jit_table_find(struct jit_table *table, uint64_t address, struct period when)
{
    const GPtrArray *block = g_hash_table_lookup(table->blocks, (void *)(address >> BLOCK_BITS));
    g_ptr_array_set_size(table->found, 0);
    if (block)
        collect(table->found, block, address, when);
    if (block && !table->found->len)
        collect(table->found, block, address, ANY_TIME);
    return table->found;
}
