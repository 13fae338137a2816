#include "common/base/keys.h"
#include "common/base/row_index.h"
#include "read/profile/profile.h"

#define STEPS 200000

/* A hash table is the judge. Half of the parents are among the first few, which grow wide. */
static void test_equal_stacks_are_one(void)
{
    g_autoptr(Profile) profile = profile_create();
    g_autoptr(GHashTable) known = g_hash_table_new(key_hash, NULL);
    for (int step = 0; step < STEPS; step++) {
        uint32_t count = profile->stacks->len;
        uint32_t parent = g_test_rand_int_range(0, (step % 2 ? count : MIN(count, 3)) + 1) - 1;
        uint32_t frame = g_test_rand_int_range(0, step % 2 ? 4 : 5000);
        void *key = key_from_pair(parent, frame), *first;
        bool is_known = g_hash_table_lookup_extended(known, key, NULL, &first);
        if (step % 7 == 0) /* as a reader does, repeats and all */
            profile_append_stack(profile, parent, frame);
        else
            g_assert_cmpuint(profile_add_stack(profile, parent, frame), ==,
                             is_known ? GPOINTER_TO_UINT(first) : count);
        if (!is_known)
            g_hash_table_insert(known, key, GUINT_TO_POINTER(count));
    }
}

static void test_a_bounded_index_forgets(void)
{
    g_autoptr(GArray) rows = g_array_new(false, false, sizeof(uint32_t));
    struct row_index index = {.rows = rows, .key_size = sizeof(uint32_t), .most_slots = 256};
    for (int step = 0; step < STEPS; step++) {
        uint32_t row = g_test_rand_int_range(0, 300);
        uint32_t position = row_index_add(&index, &row);
        g_assert_cmpuint(g_array_index(rows, uint32_t, position), ==, row);
        g_assert_cmpuint(index.slot_count, <=, index.most_slots);
    }
    g_assert_cmpuint(rows->len, >, 300);
    g_assert_cmpuint(rows->len, <, STEPS * 3 / 4); /* it finds the recent ones */
    row_index_clear(&index);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/stack-table/equal-stacks-are-one", test_equal_stacks_are_one);
    g_test_add_func("/stack-table/a-bounded-index-forgets", test_a_bounded_index_forgets);
    return g_test_run();
}
