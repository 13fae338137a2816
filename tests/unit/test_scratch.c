/* Columns in the scratch file, on a disk that has room and on one that runs out of it. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/column.h"
#include "common/base/order.h"

#define MIB (1 << 20)
#define COLUMNS 300

static off_t quota;

/* In place of libc's. */
int fallocate(int file, int mode, off_t offset, off_t size)
{
    errno = EDQUOT;
    return offset + size > quota ? -1 : (int)syscall(SYS_fallocate, file, mode, offset, size);
}

/* Whether the address lies in a mapping of an unlinked file, and at which offset. */
static bool is_in_file(const void *address, off_t *offset)
{
    g_autofree char *maps = NULL;
    g_assert_true(g_file_get_contents("/proc/self/maps", &maps, NULL, NULL));
    g_auto(GStrv) lines = g_strsplit(maps, "\n", 0);
    for (char **line = lines, *rest; *line; line++) {
        uintptr_t start = strtoull(*line, &rest, 16),
                  end = *rest ? strtoull(rest + 1, NULL, 16) : 0;
        if (start <= (uintptr_t)address && (uintptr_t)address < end) {
            *offset = (off_t)((uintptr_t)address - start);
            return g_str_has_suffix(*line, "(deleted)");
        }
    }
    return false;
}

static bool open_with(off_t room, Column **columns)
{
    quota = room;
    scratch_open(256 * MIB, NULL);
    for (int i = 0; i < COLUMNS; i++)
        columns[i] = column_of(uint64_t);
    if (is_in_file(columns[0], &(off_t){0}))
        return true;
    for (int i = 0; i < COLUMNS; i++)
        column_destroy(columns[i]);
    g_test_skip("no temporary directory is on a local disk");
    return false;
}

/* The first takes 8 MiB, and the others from 8 KiB down. They grow by turns. */
static void fill(Column **columns)
{
    for (uint64_t round = 0; round < MIB; round++) {
        for (uint64_t i = 0; i < COLUMNS && (i == 0 || round < 1024 / i); i++)
            column_append(columns[i], &(uint64_t){i << 32 | columns[i]->len});
    }
}

static void check_and_destroy(Column **columns, unsigned fillings)
{
    for (uint64_t i = 0; i < COLUMNS; i++) {
        g_assert_cmpuint(columns[i]->len, ==, fillings * (i ? 1024 / i : MIB));
        for (uint64_t row = 0; row < columns[i]->len; row++)
            g_assert_cmpuint(g_array_index(columns[i], uint64_t, row), ==, i << 32 | row);
        column_destroy(columns[i]);
    }
    g_assert_false(scratch_move_to_memory()); /* the file has gone with its last block */
}

static void test_rows_stay_in_the_file(void)
{
    Column *columns[COLUMNS];
    if (!open_with(256 * MIB, columns))
        return;
    fill(columns);
    scratch_rest();
    for (int i = 0; i < COLUMNS; i++)
        g_assert_true(is_in_file(columns[i]->data, &(off_t){0}));
    check_and_destroy(columns, 1);
}

static void test_a_full_disk_leads_to_memory(void)
{
    Column *columns[COLUMNS];
    if (!open_with(4 * MIB, columns))
        return;
    fill(columns);
    g_assert_false(is_in_file(columns[0]->data, &(off_t){0}));
    for (int i = 0; i < COLUMNS; i++) {
        off_t offset;
        if (is_in_file(columns[i]->data, &offset))
            g_assert_cmpint(offset + columns[i]->capacity, <=, quota);
    }
    check_and_destroy(columns, 1);
}

static void test_the_file_moves_to_memory(void)
{
    Column *columns[COLUMNS];
    if (!open_with(256 * MIB, columns))
        return;
    fill(columns);
    g_assert_true(scratch_move_to_memory());
    g_assert_false(is_in_file(columns[0]->data, &(off_t){0}));
    scratch_rest();
    fill(columns);
    check_and_destroy(columns, 2);
}

static void test_a_child_shares_nothing(void)
{
    Column *columns[COLUMNS];
    if (!open_with(256 * MIB, columns))
        return;
    fill(columns);
    const void *rows = columns[0]->data;
    pid_t child = fork();
    if (child == 0)
        _exit(is_in_file(rows, &(off_t){0}));
    int status;
    g_assert_cmpint(waitpid(child, &status, 0), ==, child);
    g_assert_cmpint(status, ==, 0);
    check_and_destroy(columns, 1);
}

struct numbered {
    uint32_t key, number;
};
DEFINE_ORDER(compare_keys, struct numbered, COMPARE(a->key, b->key))

/* GLib's stable sort is the judge, for rows nearly in order and for rows in none. */
static void test_a_long_column_is_sorted(void)
{
    for (int nearly = 0; nearly < 2; nearly++) {
        g_autoptr(Column) column = column_of(struct numbered);
        g_autoptr(GArray) judge = g_array_new(false, false, sizeof(struct numbered));
        for (uint32_t i = 0; i < 600001; i++) {
            struct numbered row = {nearly * i / 4 + g_test_rand_int_range(0, 100), i};
            column_append(column, &row);
            g_array_append_val(judge, row);
        }
        column_sort(column, compare_keys);
        g_array_sort(judge, compare_keys);
        g_assert_cmpmem(column->data, column->len * column->row_size, judge->data,
                        judge->len * column->row_size);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/scratch/rows-stay-in-the-file", test_rows_stay_in_the_file);
    g_test_add_func("/scratch/a-full-disk-leads-to-memory", test_a_full_disk_leads_to_memory);
    g_test_add_func("/scratch/the-file-moves-to-memory", test_the_file_moves_to_memory);
    g_test_add_func("/scratch/a-child-shares-nothing", test_a_child_shares_nothing);
    g_test_add_func("/scratch/a-long-column-is-sorted", test_a_long_column_is_sorted);
    return g_test_run();
}
