/*
 * stage_rates COMMAND...: stores the perf events of a command, and then times the stages on their
 * second half, with no waking, polling or saving. It prints "KEY NUMBER" lines for `make bench`.
 */
#include <poll.h>
#include <sched.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "commands/recorder/pipeline.h"
#include "common/base/crew.h"
#include "common/events/queue.h"
#include "record/perf/source.h"
#include "record/stacks/stacks.h"

#define SETTLE_PERIOD (250 * MILLISECOND)
#define STACK_SIZE (32 << 10)
/* As many as wait in the rings of a large machine, and in one of them. */
#define BATCH_SAMPLES 512
#define JOB_SAMPLES 8

enum reach_of_stages {
    UP_TO_TASKS,
    UP_TO_STACKS,
    UP_TO_LEDGER,
    ALL_STAGES
};

struct stream {
    GPtrArray *events;
    uint64_t origin;
    uint64_t middle; /* before it, binaries are met and their tables read, as happens only once */
};

struct run {
    struct event_sink first;
    struct pipeline *pipeline; /* with ALL_STAGES */
    uint64_t settled_at;
    const struct event *batch[BATCH_SAMPLES];
    size_t batch_size;
    cpu_set_t cpus;
    _Atomic int workers_placed;
};

static void ignore(G_GNUC_UNUSED void *context, G_GNUC_UNUSED const struct event *event)
{
}

static void list(void *events, const struct event *event)
{
    g_ptr_array_add(events, (void *)event);
}

static void feed(struct run *run, const struct event *event)
{
    event_emit(&run->first, event);
    if (event->type == EVENT_SAMPLE)
        early_stack_destroy(event->sample.snapshot->early);
    if (event->time < run->settled_at + SETTLE_PERIOD)
        return;
    run->settled_at = event->time;
    if (run->pipeline)
        pipeline_advance(run->pipeline, event->time);
    event_emit(&run->first, &(struct event){EVENT_SETTLE, ORIGIN_RECORDER, event->time});
}

/* Takes samples from `first` up to the next change of code, and returns where that is. */
static unsigned take_batch(struct run *run, const GPtrArray *events, unsigned first)
{
    run->batch_size = 0;
    for (unsigned i = first; i < events->len; i++) {
        const struct event *event = events->pdata[i];
        if (event->type == EVENT_SAMPLE)
            run->batch[run->batch_size++] = event;
        if (event->type == EVENT_MAP || run->batch_size == BATCH_SAMPLES)
            return i + 1;
    }
    return events->len;
}

/* The run is too brief for the kernel to spread the workers, as it would in a long recording. */
static void take_own_cpu(struct run *run)
{
    static __thread bool has_one;
    if (has_one)
        return;
    has_one = true;
    int place = run->workers_placed++ % CPU_COUNT(&run->cpus), cpu = 0;
    while (!CPU_ISSET(cpu, &run->cpus) || place-- > 0)
        cpu++;
    cpu_set_t own = {0};
    CPU_SET(cpu, &own);
    sched_setaffinity(0, sizeof own, &own);
}

static void unwind_job(void *context, size_t job)
{
    struct run *run = context;
    take_own_cpu(run);
    struct early_unwinder unwinder =
        (struct early_unwinder){stacks_unwind_early, run->pipeline->stacks};
    for (size_t i = job * JOB_SAMPLES; i < MIN((job + 1) * JOB_SAMPLES, run->batch_size); i++) {
        struct snapshot *snapshot = (struct snapshot *)run->batch[i]->sample.snapshot;
        snapshot->early = unwinder.unwind(unwinder.context, run->batch[i]->pid, snapshot);
    }
}

static void open_stages(struct run *run, enum reach_of_stages reach, uint64_t origin)
{
    struct pipeline_options options = {{MILLISECOND, true}, 128 << 20, .observer = {ignore}};
    struct event_sink next = {ignore};
    if (reach == ALL_STAGES) {
        run->pipeline = pipeline_create(&options, origin);
        run->first = (struct event_sink){pipeline_accept, run->pipeline};
        return;
    }
    if (reach == UP_TO_LEDGER)
        next = (struct event_sink){ledger_accept, ledger_create(&options.ledger, next)};
    if (reach >= UP_TO_STACKS)
        next =
            (struct event_sink){stacks_accept, stacks_create(binary_store_create(), false, next)};
    run->first = (struct event_sink){tasks_accept, tasks_create(true, next)};
}

/* Prints the µs of wall time for a sample: in all, and while workers unwind, if there are any. */
static void time_stages(const struct stream *stream, const char *name, enum reach_of_stages reach,
                        unsigned workers)
{
    struct run run = {0};
    sched_getaffinity(0, sizeof run.cpus, &run.cpus);
    open_stages(&run, reach, stream->origin);
    struct crew *crew = workers ? crew_create(workers - 1) : NULL;
    double samples = 0, early = 0, all = 0;
    for (unsigned next = 0; next < stream->events->len;) {
        bool is_timed = ((struct event *)stream->events->pdata[next])->time >= stream->middle;
        uint64_t start = clock_now();
        unsigned end = take_batch(&run, stream->events, next);
        size_t jobs = (run.batch_size + JOB_SAMPLES - 1) / JOB_SAMPLES;
        if (crew && jobs > 1)
            crew_run(crew, workers - 1, jobs, unwind_job, &run);
        uint64_t unwound = clock_now();
        while (next < end)
            feed(&run, stream->events->pdata[next++]);
        samples += is_timed * run.batch_size;
        early += is_timed * (unwound - start);
        all += is_timed * (clock_now() - start);
    }
    printf("samples %.0f\n%s %f\n%s_early %f\n", samples, name, all / samples / MICROSECOND, name,
           early / samples / MICROSECOND);
}

/* After a fork, the first write to each page would copy it. */
static void own_snapshots(const struct stream *stream)
{
    for (unsigned i = 0; i < stream->events->len; i++) {
        const struct event *event = stream->events->pdata[i];
        if (event->type == EVENT_SAMPLE)
            ((volatile struct snapshot *)event->sample.snapshot)->early = NULL;
    }
}

static void store_command(struct event_queue *stored, char **command)
{
    g_autoptr(GError) error = NULL;
    struct perf_source *perf =
        perf_source_create(&(struct perf_source_options){MILLISECOND, STACK_SIZE, true}, &error);
    g_assert_no_error(error);
    uint64_t start = clock_now();
    GPid child = 0;
    g_spawn_async(NULL, command, NULL, G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD, NULL, NULL,
                  &child, &error);
    g_assert_no_error(error);
    event_queue_add(stored, &(struct event){EVENT_THREAD_START, ORIGIN_RECORDER, start, child,
                                            child, .start.name = "command"});
    struct source *source = perf_source_events(perf);
    while (waitpid(child, NULL, WNOHANG) == 0) {
        poll(NULL, 0, 10);
        sources_merge(&source, 1, clock_now(), &(struct event_sink){event_queue_add, stored});
    }
    perf_source_destroy(perf);
}

int main(G_GNUC_UNUSED int count, char **arguments)
{
    struct event_queue *stored = event_queue_create();
    struct stream stream = {g_ptr_array_new(), clock_now()};
    store_command(stored, arguments + 1);
    stream.middle = stream.origin + (clock_now() - stream.origin) / 2;
    event_queue_visit(stored, &(struct event_sink){list, stream.events});

    static const struct {
        const char *name;
        enum reach_of_stages reach;
        unsigned workers;
    } runs[] = {{"tasks", UP_TO_TASKS},        {"stacks", UP_TO_STACKS},
                {"ledger", UP_TO_LEDGER},      {"all", ALL_STAGES},
                {"one_worker", ALL_STAGES, 1}, {"two_workers", ALL_STAGES, 2}};
    for (size_t i = 0; i < G_N_ELEMENTS(runs); i++) {
        if (fork() == 0) { /* so that each starts knowing no binary */
            own_snapshots(&stream);
            time_stages(&stream, runs[i].name, runs[i].reach, runs[i].workers);
            fflush(stdout);
            _exit(0);
        }
        wait(NULL);
    }
    g_ptr_array_unref(stream.events);
    event_queue_destroy(stored);
    return 0;
}
