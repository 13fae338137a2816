#include <unistd.h>

#include "common/base/clock.h"
#include "common/proc/cgroup.h"

/* A made-up hierarchy, /outer/inner, in a directory whose name needs escaping in mountinfo. */
static char *make_hierarchy(void)
{
    char *mount = g_build_filename(g_get_user_data_dir(), "a mount", NULL);
    g_autofree char *inner = g_build_filename(mount, "outer", "inner", NULL);
    g_assert_cmpint(g_mkdir_with_parents(inner, 0700), ==, 0);
    return mount;
}

/* In place, as the kernel's files change, since the reader keeps them open. */
static void put(const char *mount, const char *name, const char *text)
{
    g_autofree char *path = g_build_filename(mount, name, NULL);
    g_assert_true(g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
    g_assert_cmpint(truncate(path, strlen(text)), ==, 0);
}

static char *mount_table(const char *mount, const char *root, const char *tail)
{
    g_autoptr(GString) escaped = g_string_new(mount);
    g_string_replace(escaped, " ", "\\040", 0);
    return g_strdup_printf("20 1 0:5 / /proc rw - proc proc rw\n"
                           "30 1 0:6 / /elsewhere rw - cgroup cgroup rw,cpuset\n"
                           "31 1 0:7 %s %s rw shared:9 - %s\n",
                           root, escaped->str, tail);
}

static void test_version_1(void)
{
    g_autofree char *mount = make_hierarchy();
    g_autofree char *mounts = mount_table(mount, "/", "cgroup cgroup rw,cpu,cpuacct");
    put(mount, "outer/inner/cpu.cfs_quota_us", "-1\n");
    put(mount, "outer/cpu.cfs_quota_us", "20000\n");
    put(mount, "outer/cpu.cfs_period_us", "100000\n");
    put(mount, "outer/cpu.stat", "nr_periods 5\nnr_throttled 2\nthrottled_time 160000000\n");

    struct cgroup cgroup;
    cgroup_init(&cgroup, "5:cpuset:/other\n3:cpu,cpuacct:/outer/inner\n0::/unified\n", mounts);
    cgroup_read_quota(&cgroup);
    g_assert_cmpuint(cgroup.quota.allowance, ==, 20 * MILLISECOND);
    g_assert_cmpuint(cgroup.quota.period, ==, 100 * MILLISECOND);

    g_assert_cmpuint(cgroup_read_throttling(&cgroup, SECOND).duration, ==, 0);
    put(mount, "outer/cpu.stat", "nr_periods 6\nnr_throttled 3\nthrottled_time 240000000\n");
    struct event_throttle throttle = cgroup_read_throttling(&cgroup, 2 * SECOND);
    g_assert_cmpuint(throttle.duration, ==, 80 * MILLISECOND);
    g_assert_cmpuint(throttle.released_after, ==, SECOND);
    cgroup_deinit(&cgroup);
}

static void test_version_2_in_a_container(void)
{
    g_autofree char *mount = make_hierarchy();
    g_autofree char *mounts = mount_table(mount, "/pod", "cgroup2 cgroup2 rw,nsdelegate");
    put(mount, "cpu.max", "max 100000\n");
    put(mount, "outer/cpu.max", "400000 100000\n");
    put(mount, "outer/inner/cpu.max", "100000 100000\n");
    put(mount, "outer/inner/cpu.stat", "usage_usec 9\nnr_throttled 0\nthrottled_usec 0\n");

    struct cgroup cgroup;
    cgroup_init(&cgroup, "0::/pod/outer/inner\n", mounts);
    cgroup_read_quota(&cgroup);
    g_assert_cmpuint(cgroup.quota.allowance, ==, 100 * MILLISECOND);
    cgroup_read_throttling(&cgroup, SECOND);

    /* Four CPUs ran for 25 ms each, and each was then throttled for the same 75 ms. */
    put(mount, "outer/inner/cpu.stat", "usage_usec 9\nnr_throttled 1\nthrottled_usec 300000\n");
    g_assert_cmpuint(cgroup_read_throttling(&cgroup, 2 * SECOND).duration, ==, 75 * MILLISECOND);
    cgroup_deinit(&cgroup);
}

static void test_memory_limit(void)
{
    g_autofree char *mount = make_hierarchy();
    g_autofree char *first = mount_table(mount, "/", "cgroup cgroup rw,memory");
    g_autofree char *second = mount_table(mount, "/", "cgroup2 cgroup2 rw");
    g_assert_cmpuint(cgroup_memory_limit("0::/outer/inner\n", second), ==, UINT64_MAX);
    put(mount, "outer/inner/memory.limit_in_bytes", "9000\n");
    put(mount, "outer/memory.limit_in_bytes", "5000\n");
    put(mount, "outer/inner/memory.max", "max\n");
    put(mount, "memory.max", "7000\n");
    g_assert_cmpuint(cgroup_memory_limit("4:memory:/outer/inner\n0::/\n", first), ==, 5000);
    g_assert_cmpuint(cgroup_memory_limit("0::/outer/inner\n", second), ==, 7000);
}

static void test_missing_files_are_no_quota(void)
{
    g_autofree char *mount = make_hierarchy();
    g_autofree char *mounts = mount_table(mount, "/pod", "cgroup2 cgroup2 rw");
    const char *memberships[] = {"0::/pod/outer\n", "0::/pods/outer\n", "0::/pod/../x\n", "garbage",
                                 ""};
    for (size_t i = 0; i < G_N_ELEMENTS(memberships); i++) {
        struct cgroup cgroup;
        cgroup_init(&cgroup, memberships[i], mounts);
        cgroup_read_quota(&cgroup);
        g_assert_cmpint(cgroup.directory != NULL, ==, i == 0);
        g_assert_cmpuint(cgroup.quota.allowance, ==, 0);
        g_assert_cmpuint(cgroup_read_throttling(&cgroup, SECOND).duration, ==, 0);
        cgroup_deinit(&cgroup);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, G_TEST_OPTION_ISOLATE_DIRS, NULL);
    g_test_add_func("/cgroup/version-1", test_version_1);
    g_test_add_func("/cgroup/version-2-in-a-container", test_version_2_in_a_container);
    g_test_add_func("/cgroup/missing-files-are-no-quota", test_missing_files_are_no_quota);
    g_test_add_func("/cgroup/memory-limit", test_memory_limit);
    return g_test_run();
}
