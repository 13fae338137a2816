#include "common/base/row_index.h"

#include <string.h>

static const void *row_at(const struct row_index *index, size_t position)
{
    return index->rows->data + position * g_array_get_element_size(index->rows);
}

static uint32_t hash_of(const char *key, size_t size)
{
    uint64_t hash = 0, word;
    for (; size >= sizeof word; key += sizeof word, size -= sizeof word) {
        memcpy(&word, key, sizeof word);
        hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
        hash ^= hash >> 32;
    }
    while (size--)
        hash = hash * 31 + (uint8_t)key[size];
    return hash * UINT64_C(0x9e3779b97f4a7c15) >> 32;
}

/* The bits that a row's index leaves free hold some of its hash, so most other rows are not read.
 */
static uint32_t find_or_note(struct row_index *index, const void *row, uint32_t position)
{
    uint32_t mask = index->slot_count - 1, hash = hash_of(row, index->key_size), at = hash & mask;
    for (uint32_t slot; (slot = index->slots[at]); at = (at + 1) & mask) {
        uint32_t other = index->forgotten + (slot & mask) - 1;
        if (((slot ^ hash) & ~mask) == 0 && memcmp(row_at(index, other), row, index->key_size) == 0)
            return other;
    }
    index->slots[at] = (hash & ~mask) | (position - index->forgotten + 1);
    return position;
}

static void catch_up(struct row_index *index)
{
    size_t count = index->rows->len - index->forgotten;
    if (count >= index->slot_count / 4 * 3) {
        g_free(index->slots);
        index->slot_count = (size_t)1 << g_bit_storage(count + count / 2 + 32);
        if (index->most_slots && index->slot_count > index->most_slots) {
            index->slot_count = index->most_slots;
            index->forgotten = index->rows->len;
        }
        index->slots = g_new0(uint32_t, index->slot_count);
        index->indexed_count = index->forgotten;
    }
    for (; index->indexed_count < index->rows->len; index->indexed_count++)
        find_or_note(index, row_at(index, index->indexed_count), index->indexed_count);
}

uint32_t row_index_add(struct row_index *index, const void *row)
{
    catch_up(index);
    uint32_t position = find_or_note(index, row, index->rows->len);
    if (position == index->rows->len)
        index->indexed_count = g_array_append_vals(index->rows, row, 1)->len;
    return position;
}

void row_index_clear(struct row_index *index)
{
    g_clear_pointer(&index->slots, g_free);
    index->slot_count = index->indexed_count = index->forgotten = 0;
}
