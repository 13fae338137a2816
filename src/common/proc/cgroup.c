#include "common/proc/cgroup.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/clock.h"

static bool lists(const char *controllers, const char *controller)
{
    g_auto(GStrv) names = g_strsplit(controllers, ",", -1);
    return g_strv_contains((const char *const *)names, controller);
}

/* A controller is in the unified hierarchy unless a version 1 hierarchy has it. */
static char *path_in_hierarchy(const char *membership, const char *controller, bool *is_version_2)
{
    g_auto(GStrv) lines = g_strsplit(membership, "\n", -1);
    char *path = NULL;
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, ":", 3);
        if (g_strv_length(fields) == 3 &&
            (lists(fields[1], controller) || (!*fields[1] && !path))) {
            g_free(path);
            path = g_strdup(fields[2]);
            *is_version_2 = !*fields[1];
        }
    }
    return path;
}

/* A line of mountinfo: "ID PARENT DEVICE ROOT POINT OPTIONS... - TYPE SOURCE OPTIONS". */
static void try_mount(struct cgroup *cgroup, const char *controller, const char *line,
                      const char *path)
{
    const char *tail = strstr(line, cgroup->is_version_2 ? " - cgroup2 " : " - cgroup ");
    if (!tail || (!cgroup->is_version_2 && !lists(strrchr(tail, ' ') + 1, controller)))
        return;
    g_auto(GStrv) fields = g_strsplit(line, " ", 6);
    if (g_strv_length(fields) < 6)
        return;
    g_autofree char *root = g_strcompress(fields[3]);
    size_t length = g_str_equal(root, "/") ? 0 : strlen(root);
    if (strncmp(path, root, length) != 0 || (path[length] && path[length] != '/') ||
        g_str_has_prefix(path + length, "/.."))
        return;
    cgroup->mount = g_strcompress(fields[4]);
    cgroup->directory =
        g_strconcat(cgroup->mount, g_str_equal(path + length, "/") ? "" : path + length, NULL);
}

static void locate(struct cgroup *cgroup, const char *controller, const char *membership,
                   const char *mounts)
{
    *cgroup = (struct cgroup){0};
    g_autofree char *path = path_in_hierarchy(membership, controller, &cgroup->is_version_2);
    g_auto(GStrv) lines = g_strsplit(mounts, "\n", -1);
    for (char **line = lines; path && *line && !cgroup->directory; line++)
        try_mount(cgroup, controller, *line, path);
}

void cgroup_init(struct cgroup *cgroup, const char *membership, const char *mounts)
{
    locate(cgroup, "cpu", membership, mounts);
}

void cgroup_deinit(struct cgroup *cgroup)
{
    g_free(cgroup->mount);
    g_free(cgroup->directory);
    g_free(cgroup->statistics_path);
    kept_file_close(&cgroup->statistics);
}

/* Shortens the directory to its parent's. Returns false at the top. */
static bool ascend(const struct cgroup *cgroup, char *directory)
{
    if (strlen(directory) <= strlen(cgroup->mount))
        return false;
    *strrchr(directory, '/') = '\0';
    return true;
}

uint64_t cgroup_memory_limit(const char *membership, const char *mounts)
{
    struct cgroup cgroup;
    locate(&cgroup, "memory", membership, mounts);
    uint64_t limit = UINT64_MAX;
    for (bool has_more = cgroup.directory; has_more; has_more = ascend(&cgroup, cgroup.directory)) {
        char text[32];
        proc_read(text, sizeof text, "%s/%s", cgroup.directory,
                  cgroup.is_version_2 ? "memory.max" : "memory.limit_in_bytes");
        limit = MIN(limit, strtoull(text, NULL, 10) ?: UINT64_MAX);
    }
    cgroup_deinit(&cgroup);
    return limit;
}

static struct event_quota quota_in(const char *directory, bool is_version_2)
{
    char text[64], *period = text;
    proc_read(text, sizeof text, "%s/%s", directory, is_version_2 ? "cpu.max" : "cpu.cfs_quota_us");
    long long allowance = strtoll(text, &period, 10); /* "max" and -1 mean no limit */
    if (allowance <= 0)
        return (struct event_quota){0};
    if (!is_version_2)
        proc_read(period = text, sizeof text, "%s/cpu.cfs_period_us", directory);
    uint64_t length = strtoull(period, NULL, 10) * MICROSECOND;
    return (struct event_quota){length ? allowance * MICROSECOND : 0, length};
}

void cgroup_read_quota(struct cgroup *cgroup)
{
    g_autofree char *directory = g_strdup(cgroup->directory);
    g_autofree char *statistics_path = NULL;
    struct event_quota *tightest = &cgroup->quota;
    *tightest = (struct event_quota){0};
    for (bool has_more = directory; has_more; has_more = ascend(cgroup, directory)) {
        struct event_quota quota = quota_in(directory, cgroup->is_version_2);
        if (quota.allowance &&
            (!tightest->allowance || (double)quota.allowance / quota.period <
                                         (double)tightest->allowance / tightest->period)) {
            *tightest = quota;
            g_free(statistics_path);
            statistics_path = g_build_filename(directory, "cpu.stat", NULL);
        }
    }
    if (g_strcmp0(statistics_path, cgroup->statistics_path) != 0) {
        g_free(cgroup->statistics_path);
        cgroup->statistics_path = g_steal_pointer(&statistics_path);
        kept_file_close(&cgroup->statistics);
        cgroup->read_at = 0;
    }
}

/*
 * The kernel adds up the throttled time of all CPUs. If n of them share the allowance and then
 * wait out the period, that sum is n periods less the allowance, which gives n.
 */
static uint64_t wall_time(const struct event_quota *quota, uint64_t sum, uint64_t periods)
{
    double cpus = ((double)sum / MAX(periods, 1) + quota->allowance) / quota->period;
    return cpus < 1.25 ? sum : sum / cpus;
}

struct event_throttle cgroup_read_throttling(struct cgroup *cgroup, uint64_t now)
{
    char text[PROC_TEXT_SIZE];
    uint64_t time, periods;
    if (!cgroup->statistics_path ||
        kept_file_read(&cgroup->statistics, text, sizeof text, "%s", cgroup->statistics_path) <=
            0 ||
        !proc_number(text, cgroup->is_version_2 ? "throttled_usec" : "throttled_time", &time) ||
        !proc_number(text, "nr_throttled", &periods))
        return (struct event_throttle){0};
    time *= cgroup->is_version_2 ? MICROSECOND : 1;

    struct event_throttle throttle = {.released_after = cgroup->read_at};
    if (cgroup->read_at)
        throttle.duration = wall_time(&cgroup->quota, excess(time, cgroup->throttled_time),
                                      excess(periods, cgroup->throttled_periods));
    cgroup->read_at = now;
    cgroup->throttled_time = time;
    cgroup->throttled_periods = periods;
    return throttle;
}
