/* Adds things up into rows, by a key of two words. */
#pragma once

#include "common/base/row_index.h"
#include "read/profile/profile.h"

struct grouping {
    struct row_index keys;
    GArray *rows;
};

struct grouping grouping_create(size_t row_size);

/* The row of this key, all 0 if it is new. It stays in place until the next call. */
void *grouping_row(struct grouping *grouping, uint64_t key, uint64_t more_key);

/* The index of the row that grouping_row() has just given. */
uint32_t grouping_index(const struct grouping *grouping, const void *row);

/* Ends the grouping, and gives its rows in the order in which they came. */
GArray *grouping_finish(struct grouping *grouping);

/* Sorts by the double at `offset` in each row, and returns `rows`. Equals keep their order. */
GArray *sort_largest_first(GArray *rows, size_t offset);
#define LARGEST_FIRST(rows, type, figure) sort_largest_first(rows, offsetof(type, figure))
