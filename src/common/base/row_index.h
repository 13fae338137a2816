/* Finds equal rows in a GArray at 4 to 11 bytes a row: a GHashTable would need a copy of each. */
#pragma once

#include <glib.h>
#include <stdint.h>

struct row_index {
    GArray *rows;    /* not owned; rows that others append are indexed at the next call */
    size_t key_size; /* rows are equal if so many of their first bytes are; these hold no padding */
    uint32_t *slots; /* 0, or in the low bits a row's index, less those forgotten, plus one */
    size_t slot_count, indexed_count;
    /* Unless 0, it then forgets the rows so far rather than grow, and some may be added again. */
    size_t most_slots, forgotten;
};

/* The size of a key whose last member is this one. */
#define KEY_UP_TO(type, member) (offsetof(type, member) + sizeof(__typeof__(((type *)0)->member)))

/* The index of an equal row, appending `row` if there is none. */
uint32_t row_index_add(struct row_index *index, const void *row);
void row_index_clear(struct row_index *index);
