#include "commands/recorder/options.h"

#include <sched.h>

#include "common/base/clock.h"
#include "common/base/error.h"
#include "common/base/units.h"
#include "common/proc/cgroup.h"
#include "record/history/history.h"

#define HIGHEST_RATE 20000
#define LARGEST_ALLOCATION_INTERVAL (1 << 30)
#define SHORTEST_SEGMENT (100 * MILLISECOND)
#define SMALLEST_STACK (1 << 10)
#define LARGEST_STACK (64 << 10)
#define DEFAULT_BUFFER (UINT64_C(128) << 20)
#define BUFFERS_PER_MEMORY_LIMIT 8
#define MOST_WORKERS 64
#define CPUS_PER_WORKER 16
#define MOST_DEFAULT_WORKERS 8

static unsigned default_workers(void)
{
    cpu_set_t allowed = {0};
    sched_getaffinity(0, sizeof allowed, &allowed);
    return CLAMP(CPU_COUNT(&allowed) / CPUS_PER_WORKER, 1, MOST_DEFAULT_WORKERS);
}

/* A limit is the program's too, and the kernel would kill one of the two at it. */
static uint64_t default_buffer(void)
{
    g_autofree char *membership = NULL, *mounts = NULL;
    if (!g_file_get_contents("/proc/self/cgroup", &membership, NULL, NULL) ||
        !g_file_get_contents("/proc/self/mountinfo", &mounts, NULL, NULL))
        return DEFAULT_BUFFER;
    uint64_t part = cgroup_memory_limit(membership, mounts) / BUFFERS_PER_MEMORY_LIMIT;
    return CLAMP(part, HISTORY_MIN_BUDGET, DEFAULT_BUFFER);
}

struct recorder_options recorder_default_options(void)
{
    return (struct recorder_options){
        .library_socket = -1,
        .output = DEFAULT_OUTPUT,
        .interval = MILLISECOND,
        .buffer_size = default_buffer(),
        .stack_size = 32 << 10,
        .runtime_stack_size = LARGEST_STACK,
        .workers = default_workers(),
    };
}

bool engine_parse(const char *name, enum engine *engine, GError **error)
{
    int choice =
        CHOICE_OF(name, [ENGINE_AUTO] = "auto", [ENGINE_PERF] = "perf", [ENGINE_TIMER] = "timer");
    *engine = MAX(choice, 0);
    return choice >= 0 || fail(error, "'%s' is not an engine (choose auto, perf or timer)", name);
}

bool recorder_options_check(const struct recorder_options *options, GError **error)
{
    if (options->interval < SECOND / HIGHEST_RATE || options->interval > SECOND)
        return fail(error, "the sampling rate must be from 1 to %d Hz", HIGHEST_RATE);
    if (options->buffer_size < HISTORY_MIN_BUDGET)
        return fail(error, "the buffer must be at least 1MiB");
    if (options->stack_size < SMALLEST_STACK || options->stack_size > LARGEST_STACK)
        return fail(error, "the stack size must be from 1KiB to 64KiB");
    if (options->workers < 1 || options->workers > MOST_WORKERS)
        return fail(error, "--workers takes a number from 1 to %d", MOST_WORKERS);
    if (options->allocation_interval > LARGEST_ALLOCATION_INTERVAL)
        return fail(error, "--memory takes a size from 1 byte to 1GiB");
    if ((options->allocation_interval || options->follows_files) && !options->command &&
        options->library_socket < 0)
        return fail(error, "%s needs a command: nothing is loaded into a running process",
                    options->follows_files ? "--io" : "--memory");
    if (options->format != FORMAT_FIREFOX && options->format != FORMAT_GECKO &&
        options->format != FORMAT_PPROF)
        return fail(
            error,
            "a recording's format is firefox, gecko or pprof; 'setae convert' writes the others");
    if (options->every && options->every < SHORTEST_SEGMENT)
        return fail(error, "--every must be at least 100ms");
    if (options->every && (options->last || options->trigger_count))
        return fail(error, "--every saves all the time, so it cannot go with --last or --save-on");
    return true;
}
