#include "read/answer/grouping.h"

typedef uint64_t key_words[2];

struct grouping grouping_create(size_t row_size)
{
    return (struct grouping){{array_of(key_words), sizeof(key_words)},
                             g_array_new(false, true, row_size)};
}

void *grouping_row(struct grouping *grouping, uint64_t key, uint64_t more_key)
{
    size_t row = row_index_add(&grouping->keys, (key_words){key, more_key});
    if (row == grouping->rows->len)
        g_array_set_size(grouping->rows, row + 1);
    return grouping->rows->data + row * g_array_get_element_size(grouping->rows);
}

uint32_t grouping_index(const struct grouping *grouping, const void *row)
{
    return ((const char *)row - grouping->rows->data) / g_array_get_element_size(grouping->rows);
}

GArray *grouping_finish(struct grouping *grouping)
{
    row_index_clear(&grouping->keys);
    g_array_unref(grouping->keys.rows);
    return grouping->rows;
}

static int compare_figures(const void *left, const void *right, void *offset)
{
    double a = G_STRUCT_MEMBER(double, left, GPOINTER_TO_SIZE(offset));
    double b = G_STRUCT_MEMBER(double, right, GPOINTER_TO_SIZE(offset));
    return (a < b) - (a > b);
}

GArray *sort_largest_first(GArray *rows, size_t offset)
{
    g_array_sort_with_data(rows, compare_figures, GSIZE_TO_POINTER(offset));
    return rows;
}
