/*
 * stage_rates COMMAND...: stores the perf events of a command, and then times the stages on their
 * second half, with no waking, polling or saving. It prints "KEY NUMBER" lines for `make bench`.
 */
#include <poll.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "commands/recorder/pipeline.h"
#include "common/events/queue.h"
#include "record/perf/source.h"
#include "record/stacks/stacks.h"

#define SETTLE_PERIOD (250 * MILLISECOND)
#define STACK_SIZE (32 << 10)

enum reach_of_stages {
    UP_TO_TASKS,
    UP_TO_STACKS,
    UP_TO_LEDGER,
    ALL_STAGES
};

struct run {
    struct event_sink first;
    struct pipeline *pipeline; /* with ALL_STAGES */
    unsigned worker, workers;  /* each takes the samples of its share of the processes */
    uint64_t middle; /* before it, binaries are met and their tables read, as happens only once */
    uint64_t settled_at, samples;
    double timed_since;
};

static double cpu_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec + now.tv_nsec / 1e9;
}

static void ignore(G_GNUC_UNUSED void *context, G_GNUC_UNUSED const struct event *event)
{
}

static void feed(void *context, const struct event *event)
{
    struct run *run = context;
    if (!run->timed_since && event->time >= run->middle) {
        run->timed_since = cpu_seconds();
        run->samples = 0;
    }
    if (event->type == EVENT_SAMPLE && (scatter(event->pid) >> 40) % run->workers != run->worker)
        return;
    run->samples += event->type == EVENT_SAMPLE;
    event_emit(&run->first, event);
    if (event->time < run->settled_at + SETTLE_PERIOD)
        return;
    run->settled_at = event->time;
    if (run->pipeline)
        pipeline_advance(run->pipeline, event->time);
    event_emit(&run->first, &(struct event){EVENT_SETTLE, ORIGIN_RECORDER, event->time});
}

/* In a child, so that each starts knowing no binary. */
static void time_stages(struct event_queue *stored, const char *name, enum reach_of_stages reach,
                        unsigned worker, unsigned workers, uint64_t origin, uint64_t middle)
{
    if (fork() != 0)
        return;
    struct pipeline_options options = {{MILLISECOND, true}, 128 << 20, .observer = {ignore}};
    struct run run = {{ignore}, .worker = worker, .workers = workers, .middle = middle};
    if (reach == UP_TO_LEDGER)
        run.first = (struct event_sink){ledger_accept, ledger_create(&options.ledger, run.first)};
    if (reach >= UP_TO_STACKS)
        run.first = (struct event_sink){stacks_accept,
                                        stacks_create(binary_store_create(), false, run.first)};
    run.first = (struct event_sink){tasks_accept, tasks_create(true, run.first)};
    if (reach == ALL_STAGES)
        run.first =
            (struct event_sink){pipeline_accept, run.pipeline = pipeline_create(&options, origin)};

    event_queue_visit(stored, &(struct event_sink){feed, &run});
    printf("%s %f\n", name, cpu_seconds() - run.timed_since);
    if (reach == ALL_STAGES)
        printf("samples %" G_GUINT64_FORMAT "\n", run.samples);
    fflush(stdout);
    _exit(0);
}

int main(G_GNUC_UNUSED int count, char **arguments)
{
    g_autoptr(GError) error = NULL;
    struct perf_source *perf =
        perf_source_create(&(struct perf_source_options){MILLISECOND, STACK_SIZE, true}, &error);
    g_assert_no_error(error);
    struct event_queue *stored = event_queue_create();
    uint64_t origin = clock_now();
    GPid child = 0;
    g_spawn_async(NULL, arguments + 1, NULL, G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD, NULL,
                  NULL, &child, &error);
    g_assert_no_error(error);
    event_queue_add(stored, &(struct event){EVENT_THREAD_START, ORIGIN_RECORDER, origin, child,
                                            child, .start.name = "command"});
    struct source *source = perf_source_events(perf);
    while (waitpid(child, NULL, WNOHANG) == 0) {
        poll(NULL, 0, 10);
        sources_merge(&source, 1, clock_now(), &(struct event_sink){event_queue_add, stored});
    }
    perf_source_destroy(perf);
    uint64_t middle = origin + (clock_now() - origin) / 2;

    const char *const names[] = {"tasks", "stacks", "ledger", "all"};
    for (enum reach_of_stages reach = UP_TO_TASKS; reach <= ALL_STAGES; reach++) {
        time_stages(stored, names[reach], reach, 0, 1, origin, middle);
        wait(NULL);
    }
    time_stages(stored, "worker_a", UP_TO_STACKS, 0, 2, origin, middle);
    time_stages(stored, "worker_b", UP_TO_STACKS, 1, 2, origin, middle);
    while (wait(NULL) > 0)
        continue;
    event_queue_destroy(stored);
    return 0;
}
