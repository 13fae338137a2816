#include "common/base/column.h"

#include <string.h>

#include "common/base/loops.h"

Column *column_create(size_t row_size)
{
    Column *column = scratch_resize(NULL, 0, sizeof *column);
    *column = (Column){.row_size = row_size};
    return column;
}

void column_destroy(Column *column)
{
    if (!column)
        return;
    scratch_resize(column->data, column->capacity, 0);
    scratch_resize(column, sizeof *column, 0);
}

uint32_t column_extend(Column *column, const void *rows, size_t count)
{
    size_t used = (size_t)column->len * column->row_size, size = count * column->row_size;
    if (!size)
        return column->len;
    if (used + size > column->capacity) {
        size_t capacity = (size_t)1 << g_bit_storage(used + size - 1);
        column->data = scratch_resize(column->data, column->capacity, capacity);
        column->capacity = capacity;
    }
    memcpy(column->data + used, rows, size);
    column->len += count;
    return column->len - count;
}

static int compare_with(const void *a, const void *b, void *compare)
{
    return (*(GCompareFunc *)compare)(a, b);
}

void column_sort(Column *column, GCompareFunc compare)
{
    FOR_EACH_INDEX(i, column) {
        const char *row = column->data + (size_t)i * column->row_size;
        if (i && compare(row - column->row_size, row) > 0) {
            g_qsort_with_data(column->data, column->len, column->row_size, compare_with, &compare);
            return;
        }
    }
}
