/*
 * A growing array for rows of which a profile may have millions, in scratch.h's storage. It is read
 * like a GArray, through `data`, `len` and g_array_index(); lowering `len` drops rows.
 */
#pragma once

#include <glib.h>

#include "common/base/scratch.h"

typedef struct column {
    char *data;
    guint len, row_size;
    size_t capacity; /* in bytes */
} Column;

Column *column_create(size_t row_size);
#define column_of(type) column_create(sizeof(type))
void column_destroy(Column *column); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Column, column_destroy)

/* These return the index of the first new row. */
uint32_t column_extend(Column *column, const void *rows, size_t count);
static inline uint32_t column_append(Column *column, const void *row)
{
    return column_extend(column, row, 1);
}

/* NULL if it is empty. */
static inline void *column_last(const Column *column)
{
    return column->len ? column->data + (size_t)(column->len - 1) * column->row_size : NULL;
}

/* Stable. It takes no memory if the rows are in order already. */
void column_sort(Column *column, GCompareFunc compare);
