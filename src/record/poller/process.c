/* What is read once for a whole process: its arguments, its counters and its exit status. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "common/proc/optional_call.h"
#include "common/wire/recent_calls.h"
#include "record/poller/watch.h"

/* The arguments are empty for a moment during exec. */
#define ARGUMENT_ATTEMPTS 3
#define SHORTEST_COUNTER_PERIOD (100 * MILLISECOND)
#define COUNTER_SPACING (2 * MILLISECOND)
#define STATUS_PATIENCE (500 * MILLISECOND)

GBytes *process_arguments(int32_t pid)
{
    char text[64 << 10];
    ssize_t length = proc_read(text, sizeof text, "/proc/%d/cmdline", pid);
    /* A program that rewrites its title may drop the last NUL, or pad with more. */
    while (length > 1 && !text[length - 1] && !text[length - 2])
        length--;
    return g_bytes_new(text, length > 0 ? length + (text[length - 1] != '\0') : 0);
}

static void read_arguments(struct poller *poller, struct process_watch *watch)
{
    if (watch->info->arguments || watch->argument_attempts++ >= ARGUMENT_ATTEMPTS)
        return;
    g_autoptr(GBytes) arguments = process_arguments(watch->pid);
    struct event event = {.type = EVENT_ARGUMENTS, .time = clock_now(), .pid = watch->pid};
    event.arguments.bytes = g_bytes_get_data(arguments, &event.arguments.size);
    if (event.arguments.size)
        poller_emit(poller, event);
}

static void set_counter(struct poller *poller, struct process_watch *watch,
                        enum process_counter counter, double level, uint64_t time)
{
    const struct counter_change counters[] = {
        [COUNTER_CPU] = {"Process CPU", UNIT_SHARE, true},
        [COUNTER_MEMORY] = {COUNTER_NAME_RESIDENT, UNIT_BYTES, true},
        [COUNTER_PEAK_MEMORY] = peak_memory_counter(0),
        [COUNTER_READ] = {COUNTER_NAME_READ, UNIT_BYTES, true},
        [COUNTER_WRITTEN] = {COUNTER_NAME_WRITTEN, UNIT_BYTES, true},
    };
    if (level == watch->levels[counter])
        return;
    struct event event = {.type = EVENT_COUNTER, .time = time, .pid = watch->pid};
    event.counter = counters[counter];
    event.counter.value = watch->levels[counter] = level;
    poller_emit(poller, event);
}

static void read_counters(struct poller *poller, struct process_watch *watch, uint64_t now)
{
    uint64_t cpu_time = process_cpu_time(watch->pid), amount;
    if (!cpu_time)
        return;
    set_counter(poller, watch, COUNTER_CPU,
                (double)excess(cpu_time, watch->cpu_time) / (now - watch->counted_at), now);
    watch->cpu_time = cpu_time;

    char text[PROC_TEXT_SIZE];
    kept_file_read(&watch->memory, text, sizeof text, "/proc/%d/status", watch->pid);
    if (proc_number(text, "VmRSS:", &amount))
        set_counter(poller, watch, COUNTER_MEMORY, amount << 10, now);
    if (proc_number(text, "VmHWM:", &amount))
        set_counter(poller, watch, COUNTER_PEAK_MEMORY, amount << 10, now);
    kept_file_read(&watch->io, text, sizeof text, "/proc/%d/io", watch->pid);
    if (proc_number(text, "rchar:", &amount))
        set_counter(poller, watch, COUNTER_READ, amount, now);
    if (proc_number(text, "wchar:", &amount))
        set_counter(poller, watch, COUNTER_WRITTEN, amount, now);
}

static void first_look(struct poller *poller, struct process_watch *watch, uint64_t now)
{
    watch->was_polled = true;
    watch->pidfd = optional_system_call(SYS_pidfd_open, watch->pid, 0);
    if (watch->pidfd >= 0 && !descriptor_may_be_kept(watch->pidfd)) {
        close(watch->pidfd);
        watch->pidfd = -1;
    }
    process_watch_find_cgroup(poller, watch, now);
}

static void poll_living(struct poller *poller, struct process_watch *watch, uint64_t now)
{
    if (!watch->was_polled)
        first_look(poller, watch, now);
    read_arguments(poller, watch);

    uint64_t period = MAX(poller->processes.length * COUNTER_SPACING, SHORTEST_COUNTER_PERIOD);
    if (now < watch->counted_at + period)
        return;
    if (watch->has_run || watch->levels[COUNTER_CPU]) {
        read_counters(poller, watch, now);
        process_watch_find_cgroup(poller, watch, now);
    }
    watch->has_run = false;
    watch->counted_at = now;
}

/* From Linux 6.15 a pidfd keeps the status of a process that has been reaped. */
static int reaped_status(int pidfd)
{
    enum {
        WANTS_EXIT = 1 << 3
    };
    struct pidfd_facts {
        uint64_t mask, cgroup;
        uint32_t ids[11];
        int32_t wait_status;
    } facts = {WANTS_EXIT};
    bool is_known =
        ioctl(pidfd, _IOWR(0xff, 11, struct pidfd_facts), &facts) == 0 && facts.mask & WANTS_EXIT;
    return is_known ? facts.wait_status : -1;
}

/* Returns whether to try again. */
static bool read_exit_status(struct poller *poller, struct process_watch *watch, uint64_t now)
{
    char text[PROC_TEXT_SIZE];
    struct task_stat stat = {.wait_status = -1};
    bool exists = proc_read(text, sizeof text, "/proc/%d/stat", watch->pid) > 0 &&
                  task_stat_parse(text, &stat);
    int status = exists || watch->pidfd < 0 ? stat.wait_status : reaped_status(watch->pidfd);
    if (status < 0 && !exists)
        status = exits_status(poller->exits, watch->pid, watch->ended_at);
    if (status >= 0)
        poller_emit(poller, (struct event){.type = EVENT_EXIT_STATUS,
                                           .time = now,
                                           .pid = watch->pid,
                                           .wait_status = status});
    return status < 0 && (exists || poller->exits) && now < watch->ended_at + STATUS_PATIENCE;
}

void poll_processes(struct poller *poller, uint64_t now)
{
    exits_collect(poller->exits);
    for (GList *link = poller->processes.head; link; link = link->next)
        poll_living(poller, link->data, now);
    for (GList *link = poller->ended_processes.head, *next; link; link = next) {
        struct process_watch *watch = link->data;
        next = link->next;
        if (!watch->needs_status || !read_exit_status(poller, watch, now)) {
            g_queue_unlink(&poller->ended_processes, link);
            process_watch_destroy(watch);
        }
    }
}

void process_watch_destroy(struct process_watch *watch)
{
    if (watch->pidfd >= 0)
        close(watch->pidfd);
    shared_cgroup_release(watch->cgroup);
    kept_file_close(&watch->membership);
    kept_file_close(&watch->memory);
    kept_file_close(&watch->io);
    g_free(watch);
}
