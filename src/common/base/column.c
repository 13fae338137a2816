#include "common/base/column.h"

#include <string.h>

#include "common/base/loops.h"
#include "common/base/order.h"

#define MOST_SORTED_AT_ONCE (1 << 20) /* bytes */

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

/* In pieces that are then merged, so that only a few pages are needed at a time. */
static void sort_rows(char *rows, size_t count, size_t size, GCompareFunc compare)
{
    if (count * size <= MOST_SORTED_AT_ONCE) {
        g_qsort_with_data(rows, count, size, compare_with, &compare);
        scratch_touch(count * size);
        return;
    }
    size_t half = count / 2;
    char *right = rows + half * size, *end = rows + count * size;
    sort_rows(rows, half, size, compare);
    sort_rows(right, count - half, size, compare);
    char *to = rows + size * COUNT_WHILE(i, half, compare(rows + i * size, right) <= 0);
    g_autoptr(Column) moved = column_create(size);
    for (char *row = to; row < right; row += size, scratch_touch(2 * size))
        column_extend(moved, row, 1);
    for (size_t taken = 0; taken < moved->len; to += size, scratch_touch(2 * size)) {
        const char *left = moved->data + taken * size;
        bool is_right_first = right < end && compare(right, left) < 0;
        memcpy(to, is_right_first ? right : left, size);
        right += is_right_first ? size : 0;
        taken += !is_right_first;
    }
}

void column_sort(Column *column, GCompareFunc compare)
{
    FOR_EACH_INDEX(i, column) {
        const char *row = column->data + (size_t)i * column->row_size;
        if (i && compare(row - column->row_size, row) > 0) {
            sort_rows(column->data, column->len, column->row_size, compare);
            return;
        }
    }
}
