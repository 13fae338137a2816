#include "common/proc/proc.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/text.h"

#define KERNEL_FLAG_EXITING 0x4

static rlim_t descriptor_limit = 256;

void descriptors_raise_limit(void)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    descriptor_limit = limit.rlim_cur;
    limit.rlim_cur = limit.rlim_max;
    if (setrlimit(RLIMIT_NOFILE, &limit) == 0)
        descriptor_limit = limit.rlim_max;
}

bool descriptor_may_be_kept(int descriptor)
{
    return (rlim_t)descriptor < descriptor_limit / 2;
}

G_GNUC_PRINTF(1, 0) static int open_formatted(const char *format, va_list arguments)
{
    char path[PATH_MAX];
    vsnprintf(path, sizeof path, format, arguments);
    return open(path, O_RDONLY | O_CLOEXEC);
}

static ssize_t read_text(int descriptor, char *text, size_t size)
{
    ssize_t length = descriptor < 0 ? -1 : pread(descriptor, text, size - 1, 0);
    text[MAX(length, 0)] = '\0';
    return length < 0 ? -errno : length;
}

ssize_t proc_read(char *text, size_t size, const char *path_format, ...)
{
    va_list arguments;
    va_start(arguments, path_format);
    int descriptor = open_formatted(path_format, arguments);
    va_end(arguments);
    ssize_t length = read_text(descriptor, text, size);
    if (descriptor >= 0)
        close(descriptor);
    return length;
}

ssize_t kept_file_read(struct kept_file *file, char *text, size_t size, const char *path_format,
                       ...)
{
    if (!file->descriptor_plus_one) {
        va_list arguments;
        va_start(arguments, path_format);
        file->descriptor_plus_one = open_formatted(path_format, arguments) + 1;
        va_end(arguments);
    }
    ssize_t length = read_text(file->descriptor_plus_one - 1, text, size);
    if (!descriptor_may_be_kept(file->descriptor_plus_one - 1))
        kept_file_close(file);
    return length;
}

void kept_file_close(struct kept_file *file)
{
    if (file->descriptor_plus_one)
        close(file->descriptor_plus_one - 1);
    file->descriptor_plus_one = 0;
}

const char *proc_field(const char *text, const char *key)
{
    for (const char *at = strstr(text, key); at; at = strstr(at + 1, key)) {
        if (at == text || at[-1] == '\n')
            return at + strlen(key) + strspn(at + strlen(key), " \t");
    }
    return NULL;
}

bool proc_number(const char *text, const char *key, uint64_t *number)
{
    const char *value = proc_field(text, key);
    if (value)
        *number = strtoull(value, NULL, 10);
    return value;
}

GArray *proc_list_ids(const char *path_format, ...)
{
    g_autofree char *path = FORMATTED(path_format);

    GArray *ids = g_array_new(false, false, sizeof(int32_t));
    g_autoptr(GDir) directory = g_dir_open(path, 0, NULL);
    for (const char *name; directory && (name = g_dir_read_name(directory));) {
        int32_t id = atoi(name);
        if (id > 0)
            g_array_append_val(ids, id);
    }
    return ids;
}

/* Field numbers as in proc(5). */
enum {
    STAT_PARENT = 4,
    STAT_FLAGS = 9,
    STAT_THREADS = 20,
    STAT_START_TIME = 22,
    STAT_STACK_START = 28,
    STAT_IS_WAITING = 35, /* 0 if access is denied, and then the exit code is 0 too */
    STAT_PROCESSOR = 39,
    STAT_EXIT_CODE = 52,
};

bool task_stat_parse(const char *text, struct task_stat *stat)
{
    const char *name = strchr(text, '('), *name_end = strrchr(text, ')');
    if (!name || name_end < name || strlen(name_end) < 3)
        return false;
    uint64_t fields[STAT_EXIT_CODE + 1] = {0};
    char *at = (char *)name_end + 3;
    for (int field = STAT_PARENT; field <= STAT_EXIT_CODE; field++)
        fields[field] = strtoull(at, &at, 10);

    uint64_t suspended = excess(clock_read(CLOCK_BOOTTIME), clock_now());
    *stat = (struct task_stat){
        .state = name_end[2],
        .is_exiting = fields[STAT_FLAGS] & KERNEL_FLAG_EXITING,
        .parent_pid = fields[STAT_PARENT],
        .cpu = fields[STAT_PROCESSOR],
        .thread_count = fields[STAT_THREADS],
        .birth = excess(fields[STAT_START_TIME] * (SECOND / sysconf(_SC_CLK_TCK)), suspended),
        .stack_start = fields[STAT_STACK_START],
        .wait_status =
            name_end[2] == 'Z' && fields[STAT_IS_WAITING] ? (int)fields[STAT_EXIT_CODE] : -1,
    };
    g_strlcpy(stat->name, name + 1, MIN(sizeof stat->name, (size_t)(name_end - name)));
    return true;
}

bool task_stat_read(int32_t pid, int32_t tid, struct task_stat *stat)
{
    char text[PROC_TEXT_SIZE];
    return proc_read(text, sizeof text, "/proc/%d/task/%d/stat", pid, tid) > 0 &&
           task_stat_parse(text, stat);
}

bool schedstat_parse(const char *text, struct schedstat *totals)
{
    char *at;
    totals->run_time = strtoull(text, &at, 10);
    totals->run_delay = strtoull(at, &at, 10);
    totals->turns = strtoull(at, &at, 10);
    return *at == '\n';
}

int32_t process_parent(int32_t pid)
{
    struct task_stat stat;
    return task_stat_read(pid, pid, &stat) ? stat.parent_pid : 0;
}

int32_t task_inner_id(int32_t tid)
{
    char text[PROC_TEXT_SIZE];
    if (proc_read(text, sizeof text, "/proc/%d/status", tid) <= 0)
        return 0;
    char *at = (char *)proc_field(text, "NSpid:");
    while (at && g_ascii_isdigit(at[*at == '\t']))
        tid = strtol(at, &at, 10);
    return tid;
}

int32_t thread_outer_id(int32_t pid, int32_t inner_tid)
{
    char path[64];
    if (inner_tid <= 0)
        return 0;
    if (task_inner_id(pid) == pid) {
        snprintf(path, sizeof path, "/proc/%d/task/%d", pid, inner_tid);
        return access(path, F_OK) == 0 ? inner_tid : 0;
    }
    g_autoptr(GArray) tids = proc_list_ids("/proc/%d/task", pid);
    for (unsigned i = 0; i < tids->len; i++) {
        if (task_inner_id(g_array_index(tids, int32_t, i)) == inner_tid)
            return g_array_index(tids, int32_t, i);
    }
    return 0;
}

uint64_t descriptor_mount(int descriptor)
{
    char text[256];
    uint64_t mount = 0;
    proc_read(text, sizeof text, "/proc/self/fdinfo/%d", descriptor);
    proc_number(text, "mnt_id:", &mount);
    return mount;
}

uint64_t process_cpu_time(int32_t pid)
{
    clockid_t clock;
    return clock_getcpuclockid(pid, &clock) == 0 ? clock_read(clock) : 0;
}
