#include "record/poller/machine.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/proc/proc.h"

#define STAT_LINE_SIZE 256

/* The search for outsiders may take one part in this many of a CPU. */
#define OUTSIDER_COST_RATIO 300
#define BUSY_OUTSIDER_SHARE 0.02

struct cpu_ticks {
    uint64_t idle, steal, total;
};

struct machine {
    struct event_sink sink;
    int cpu_count;
    struct cpu_ticks *cpus;
    uint64_t loaded_at, pressure_total;
    struct kept_file stat, pressure;
    bool lacks_pressure;

    GHashTable *cpu_times; /* by pid, at the last search; NULL if there was none lately */
    uint64_t searched_at, next_search;
};

static int count_cores(int cpu_count)
{
    int cores = 0;
    for (int cpu = 0; cpu < cpu_count; cpu++) {
        char siblings[64];
        if (proc_read(siblings, sizeof siblings,
                      "/sys/devices/system/cpu/cpu%d/topology/thread_siblings_list", cpu) > 0)
            cores += atoi(siblings) == cpu;
    }
    return cores;
}

struct machine_facts machine_facts_read(void)
{
    char text[1024];
    proc_read(text, sizeof text, "/proc/cpuinfo");
    const char *name = proc_field(text, "model name");
    name = name ? name + strspn(name, ": ") : NULL;
    return (struct machine_facts){
        .cpu_name = name ? g_strndup(name, strcspn(name, "\n")) : NULL,
        .physical_cpus = count_cores(sysconf(_SC_NPROCESSORS_CONF)),
        .logical_cpus = sysconf(_SC_NPROCESSORS_ONLN),
    };
}

struct machine *machine_create(const struct event_sink *sink)
{
    struct machine *machine = g_new0(struct machine, 1);
    machine->sink = *sink;
    machine->cpu_count = sysconf(_SC_NPROCESSORS_CONF);
    machine->cpus = g_new0(struct cpu_ticks, machine->cpu_count);
    return machine;
}

void machine_destroy(struct machine *machine)
{
    kept_file_close(&machine->stat);
    kept_file_close(&machine->pressure);
    g_clear_pointer(&machine->cpu_times, g_hash_table_unref);
    g_free(machine->cpus);
    g_free(machine);
}

static void emit_share(struct machine *machine, const char *name, double share, uint64_t now)
{
    struct event event = {.type = EVENT_COUNTER, .origin = ORIGIN_PROC, .time = now};
    event.counter = (struct counter_change){name, UNIT_SHARE, true, share};
    event_emit(&machine->sink, &event);
}

static struct cpu_ticks parse_ticks(char *at)
{
    enum {
        USER,
        NICE,
        SYSTEM,
        IDLE,
        IO_WAIT,
        INTERRUPT,
        SOFT_INTERRUPT,
        STEAL,
        COLUMN_COUNT
    };
    uint64_t columns[COLUMN_COUNT], total = 0;
    for (int i = 0; i < COLUMN_COUNT; i++)
        total += columns[i] = strtoull(at, &at, 10);
    return (struct cpu_ticks){columns[IDLE] + columns[IO_WAIT], columns[STEAL], total};
}

static void poll_cpus(struct machine *machine, uint64_t now)
{
    size_t size = (machine->cpu_count + 2) * STAT_LINE_SIZE;
    g_autofree char *text = g_malloc(size);
    kept_file_read(&machine->stat, text, size, "/proc/stat");

    double idle = 0, steal = 0, cpus = 0;
    for (char *at = text; (at = strstr(at, "\ncpu"));) {
        int cpu = strtol(at + strlen("\ncpu"), &at, 10);
        if (cpu < 0 || cpu >= machine->cpu_count)
            continue;
        struct cpu_ticks before = machine->cpus[cpu], after = machine->cpus[cpu] = parse_ticks(at);
        float ticks = excess(after.total, before.total);
        if (!before.total || !ticks)
            continue;
        struct event event = {.type = EVENT_CPU_LOAD, .origin = ORIGIN_PROC, .time = now};
        event.cpu_load = (struct event_cpu_load){machine->loaded_at, cpu,
                                                 MIN(excess(after.idle, before.idle) / ticks, 1),
                                                 MIN(excess(after.steal, before.steal) / ticks, 1)};
        event_emit(&machine->sink, &event);
        idle += event.cpu_load.idle;
        steal += event.cpu_load.steal;
        cpus++;
    }
    if (cpus) {
        emit_share(machine, "System busy", MAX(cpus - idle - steal, 0) / cpus, now);
        emit_share(machine, "System idle", idle / cpus, now);
        emit_share(machine, "System steal", steal / cpus, now);
    }
}

static void poll_pressure(struct machine *machine, uint64_t now)
{
    char text[256];
    kept_file_read(&machine->pressure, text, sizeof text, "/proc/pressure/cpu");
    const char *field = strstr(text, "total=");
    machine->lacks_pressure = !field;
    if (!field)
        return;
    uint64_t total = strtoull(field + strlen("total="), NULL, 10) * MICROSECOND;
    if (machine->loaded_at) {
        double share = (double)excess(total, machine->pressure_total) / (now - machine->loaded_at);
        emit_share(machine, "CPU pressure", MIN(share, 1), now);
    }
    machine->pressure_total = total;
}

void machine_poll_load(struct machine *machine, uint64_t now)
{
    poll_cpus(machine, now);
    if (!machine->lacks_pressure)
        poll_pressure(machine, now);
    machine->loaded_at = now;
}

/* A child that is too new to be known, or a zombie that has been forgotten, is no outsider. */
static bool descends_from_recorded(int32_t pid, process_test *is_recorded, void *context)
{
    while (pid > 1 && !is_recorded(context, pid))
        pid = process_parent(pid);
    return pid > 1;
}

static void emit_outsider(struct machine *machine, int32_t pid, uint64_t run_time, uint64_t now)
{
    struct task_stat stat;
    if (!task_stat_read(pid, pid, &stat))
        return;
    struct event event = {.type = EVENT_OUTSIDER, .origin = ORIGIN_PROC, .time = now, .pid = pid};
    /* The CPU is that of its first thread, which says nothing of the others. */
    event.outsider = (struct event_outsider){machine->searched_at, run_time,
                                             stat.thread_count == 1 ? stat.cpu : -1, stat.name};
    event_emit(&machine->sink, &event);
}

void machine_poll_outsiders(struct machine *machine, uint64_t now, bool is_wanted,
                            process_test *is_recorded, void *context)
{
    if (now < machine->next_search || (!is_wanted && !machine->cpu_times))
        return;
    g_autoptr(GHashTable) before = machine->cpu_times;
    machine->cpu_times = is_wanted ? g_hash_table_new(NULL, NULL) : NULL;

    uint64_t began = clock_read(CLOCK_THREAD_CPUTIME_ID);
    g_autoptr(GArray) pids = proc_list_ids("/proc");
    for (unsigned i = 0; i < pids->len; i++) {
        int32_t pid = g_array_index(pids, int32_t, i);
        uint64_t cpu_time = is_recorded(context, pid) ? 0 : process_cpu_time(pid);
        uint64_t run_time =
            before ? excess(cpu_time, (uint64_t)g_hash_table_lookup(before, GINT_TO_POINTER(pid)))
                   : 0;
        if (run_time > BUSY_OUTSIDER_SHARE * (now - machine->searched_at) &&
            !descends_from_recorded(pid, is_recorded, context))
            emit_outsider(machine, pid, run_time, now);
        if (is_wanted)
            g_hash_table_insert(machine->cpu_times, GINT_TO_POINTER(pid), (void *)cpu_time);
    }
    machine->searched_at = now;
    machine->next_search =
        now + (clock_read(CLOCK_THREAD_CPUTIME_ID) - began) * OUTSIDER_COST_RATIO;
}

bool machine_knows_load(const struct machine *machine)
{
    return machine->cpus[0].total;
}

bool machine_knows_pressure(const struct machine *machine)
{
    return !machine->lacks_pressure;
}
