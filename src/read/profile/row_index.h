/* Finds equal rows in a GArray at 4 to 11 bytes a row: a GHashTable would need a copy of each. */
#pragma once

#include <glib.h>
#include <stdint.h>

struct row_index {
    GArray *rows; /* not owned; rows that others append are indexed at the next call */
    uint64_t (*hash)(const void *row);
    GEqualFunc equal;
    uint32_t *slots; /* a row's index plus one, or 0 */
    size_t slot_count, indexed_count;
};

/* The index of an equal row, appending `row` if there is none. */
uint32_t row_index_add(struct row_index *index, const void *row);
void row_index_clear(struct row_index *index);

static inline uint64_t hash_combine(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ (hash >> 32);
}
