/* What `setae record` and the library's variables have in common. */
#include <sched.h>

#include "commands/recorder/recorder.h"
#include "common/base/clock.h"
#include "common/base/error.h"
#include "record/history/history.h"

#define HIGHEST_RATE 20000
#define LARGEST_ALLOCATION_INTERVAL (1 << 30)
#define SHORTEST_SEGMENT (100 * MILLISECOND)
#define SMALLEST_STACK (1 << 10)
#define LARGEST_STACK (64 << 10)
#define MOST_WORKERS 64
#define CPUS_PER_WORKER 16
#define MOST_DEFAULT_WORKERS 8

static unsigned default_workers(void)
{
    cpu_set_t allowed = {0};
    sched_getaffinity(0, sizeof allowed, &allowed);
    return CLAMP(CPU_COUNT(&allowed) / CPUS_PER_WORKER, 1, MOST_DEFAULT_WORKERS);
}

struct recorder_options recorder_default_options(void)
{
    return (struct recorder_options){
        .library_socket = -1,
        .output = DEFAULT_OUTPUT,
        .interval = MILLISECOND,
        .buffer_size = UINT64_C(128) << 20,
        .stack_size = 32 << 10,
        .runtime_stack_size = LARGEST_STACK,
        .workers = default_workers(),
    };
}

bool engine_parse(const char *name, enum engine *engine, GError **error)
{
    static const char *const names[] = {
        [ENGINE_AUTO] = "auto", [ENGINE_PERF] = "perf", [ENGINE_TIMER] = "timer"};
    g_autofree char *word = g_strstrip(g_ascii_strdown(name, -1));
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        if (g_str_equal(word, names[i])) {
            *engine = i;
            return true;
        }
    }
    return fail(error, "'%s' is not an engine (choose auto, perf or timer)", name);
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
