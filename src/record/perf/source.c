#include "record/perf/source.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/cpu_list.h"
#include "common/base/crew.h"
#include "common/base/error.h"
#include "common/events/task.h"
#include "common/proc/proc.h"
#include "record/perf/churn.h"
#include "record/perf/open.h"
#include "record/perf/ring.h"
#include "record/perf/wakings.h"

#define KIB ((size_t)1 << 10)
#define LARGEST_RING (4096 * KIB)
#define ALL_RINGS (16384 * KIB)
#define UNPRIVILEGED_RING (512 * KIB) /* what the kernel lets anyone lock for each CPU */
#define SMALLEST_RING (128 * KIB)

/* Changing an attached event interrupts its thread. */
#define MOST_EVENTS_TO_ADJUST 256
#define CPU_CHECK_PERIOD (500 * MILLISECOND)
/* Waking one costs about as much as unwinding a dozen. */
#define SAMPLES_WORTH_A_HELPER 48

struct perf_source {
    struct source source;
    struct perf_event_attr attributes;
    size_t ring_size, wanted_ring_size;
    struct perf_ring *rings;
    unsigned ring_count;
    cpu_set_t covered; /* the CPUs that have been online */
    uint64_t cpus_checked_at;
    GHashTable *threads; /* the ids of the living */
    GArray *attached;    /* descriptors */
    int watcher;
    struct churn churn;
    struct wakings *wakings;
    uint64_t
        broken_since; /* when a CPU without a ring may have been in use, until that is delivered */
    uint64_t whole_again; /* when the last overflow ended, until that is delivered */
    struct crew *crew;    /* NULL if there are no workers */
    struct early_unwinder unwinder;
    uint64_t early_stacks_used;
    struct record_room room;
};

static void unwind_ring(void *context, size_t index)
{
    struct perf_source *perf = context;
    perf_ring_unwind_early(&perf->rings[index], &perf->unwinder);
}

static void collect(struct source *source)
{
    struct perf_source *perf = (struct perf_source *)source;
    uint64_t waiting = 0;
    for (struct perf_ring *ring = perf->rings; ring < perf->rings + perf->ring_count; ring++) {
        perf_ring_collect(ring);
        waiting += ring->head - ring->tail;
    }
    unsigned helpers = waiting / perf->attributes.sample_stack_user / SAMPLES_WORTH_A_HELPER;
    if (perf->crew && helpers)
        crew_run(perf->crew, helpers, perf->ring_count, unwind_ring, perf);
}

static struct perf_ring *earliest_ring(const struct perf_source *perf, uint64_t *runner_up)
{
    struct perf_ring *first = perf->rings;
    *runner_up = perf->whole_again;
    for (struct perf_ring *ring = first + 1; ring < perf->rings + perf->ring_count; ring++) {
        *runner_up = MIN(*runner_up, MAX(ring->next_time, first->next_time));
        if (ring->next_time < first->next_time)
            first = ring;
    }
    return first;
}

static uint64_t next_time(struct source *source)
{
    struct perf_source *perf = (struct perf_source *)source;
    uint64_t runner_up, first = earliest_ring(perf, &runner_up)->next_time;
    return MIN(first, perf->whole_again);
}

static void announce(const struct event_sink *sink, enum event_type type, uint64_t time)
{
    event_emit(sink, &(struct event){.type = type, .origin = ORIGIN_PERF, .time = time});
}

static void deliver_record(struct perf_source *perf, struct perf_ring *ring,
                           const struct event_sink *sink)
{
    uint64_t time = ring->next_time;
    if (perf_ring_deliver(
            ring, &(struct delivery){sink, &perf->room, &perf->early_stacks_used, perf->wakings})) {
        perf->whole_again = clock_now();
        announce(sink, EVENT_SWITCHES_BREAK, time);
    }
}

static void deliver(struct source *source, uint64_t until, const struct event_sink *sink)
{
    struct perf_source *perf = (struct perf_source *)source;
    if (perf->broken_since)
        announce(sink, EVENT_SWITCHES_BREAK, perf->broken_since);
    perf->broken_since = 0;
    for (;;) {
        uint64_t runner_up;
        struct perf_ring *ring = earliest_ring(perf, &runner_up);
        if (perf->whole_again <= MIN(until, ring->next_time)) {
            announce(sink, EVENT_SWITCHES_WHOLE, perf->whole_again);
            perf->whole_again = TIME_NEVER;
        }
        if (ring->next_time > until)
            return;
        do
            deliver_record(perf, ring, sink);
        while (ring->next_time <= MIN(until, runner_up));
    }
}

static void close_rings(struct perf_source *perf)
{
    for (unsigned i = 0; i < perf->ring_count; i++)
        perf_ring_deinit(&perf->rings[i]);
    perf->ring_count = 0;
}

static cpu_set_t online_cpus(void)
{
    char list[PROC_TEXT_SIZE];
    cpu_set_t online;
    if (proc_read(list, sizeof list, "/sys/devices/system/cpu/online") <=
        0) /* /sys is not mounted */
        snprintf(list, sizeof list, "0-%ld", sysconf(_SC_NPROCESSORS_CONF) - 1);
    cpu_list_parse(list, &online);
    return online;
}

/*
 * The recorder's own events hold the rings, which so outlive any thread that writes to them.
 * Returns 0 or an errno value, which is ENOMEM for the limit on locked memory.
 */
static int open_ring(struct perf_source *perf, int cpu)
{
    perf->attributes.wakeup_watermark = perf->ring_size / 2;
    int descriptor = perf_negotiate(&perf->attributes, cpu);
    if (descriptor < 0)
        return -descriptor;
    perf->rings = g_renew(struct perf_ring, perf->rings, perf->ring_count + 1);
    if (!perf_ring_init(&perf->rings[perf->ring_count], descriptor, cpu, perf->ring_size)) {
        close(descriptor);
        return ENOMEM;
    }
    perf->ring_count++;
    epoll_ctl(perf->watcher, EPOLL_CTL_ADD, descriptor, &(struct epoll_event){EPOLLIN});
    return 0;
}

static int open_rings(struct perf_source *perf)
{
    int code = 0;
    for (int cpu = 0; cpu < CPU_SETSIZE && !code; cpu++)
        code = CPU_ISSET(cpu, &perf->covered) ? open_ring(perf, cpu) : 0;
    return code;
}

static void pin(struct perf_source *perf, int32_t tid)
{
    int descriptor = perf_pin_events(tid);
    if (descriptor >= 0)
        g_array_append_val(perf->attached, descriptor);
}

static bool clock_is_shifted(void)
{
    char text[128];
    proc_read(text, sizeof text, "/proc/self/timens_offsets");
    const char *offset = proc_field(text, "monotonic");
    return offset && offset[strspn(offset, "0 ")] != '\n';
}

struct perf_source *perf_source_create(const struct perf_source_options *options, GError **error)
{
    if (clock_is_shifted()) {
        g_set_error_literal(error, SETAE_ERROR, ENOTSUP,
                            "their clock is not that of this time namespace");
        return NULL;
    }
    struct perf_source *perf = g_new0(struct perf_source, 1);
    perf->source = (struct source){collect, next_time, deliver};
    perf->attributes = perf_attributes(options->interval, options->stack_size);
    perf->attributes.enable_on_exec = options->follows_exec;
    perf->covered = online_cpus();
    perf->cpus_checked_at = clock_now();
    perf->threads = g_hash_table_new(NULL, NULL);
    perf->attached = g_array_new(false, false, sizeof(int));
    perf->watcher = epoll_create1(EPOLL_CLOEXEC);
    perf->whole_again = TIME_NEVER;
    perf->wakings = wakings_create();
    perf->churn = (struct churn){perf->attributes.sample_period, clock_now()};

    perf->ring_size = LARGEST_RING;
    while (perf->ring_size > UNPRIVILEGED_RING &&
           perf->ring_size * CPU_COUNT(&perf->covered) > ALL_RINGS)
        perf->ring_size /= 2;
    perf->wanted_ring_size = perf->ring_size;
    int code = ENOMEM;
    for (; code == ENOMEM && perf->ring_size >= SMALLEST_RING; perf->ring_size /= 2) {
        code = open_rings(perf);
        if (!code) {
            pin(perf, 0);
            return perf;
        }
        close_rings(perf);
    }
    g_autofree char *reason = perf_refusal_text(code);
    g_set_error_literal(error, SETAE_ERROR, code,
                        code == ENOMEM
                            ? "the locked-memory limit (ulimit -l) leaves no room for their buffers"
                            : reason);
    perf_source_destroy(perf);
    return NULL;
}

static void detach_from(struct perf_source *perf, unsigned first)
{
    for (unsigned i = first; i < perf->attached->len; i++)
        close(g_array_index(perf->attached, int, i));
    g_array_set_size(perf->attached, first);
}

void perf_source_destroy(struct perf_source *perf)
{
    g_clear_pointer(&perf->crew, crew_destroy);
    detach_from(perf, 0);
    close_rings(perf);
    close(perf->watcher);
    wakings_destroy(perf->wakings);
    g_array_unref(perf->attached);
    g_hash_table_unref(perf->threads);
    g_free(perf->rings);
    g_free(perf);
}

struct source *perf_source_events(struct perf_source *perf)
{
    return &perf->source;
}

void perf_source_use_workers(struct perf_source *perf, unsigned count,
                             struct early_unwinder unwinder)
{
    perf->crew = count > 1 ? crew_create(count - 1) : NULL;
    perf->unwinder = unwinder;
}

uint64_t perf_source_early_stacks_used(const struct perf_source *perf)
{
    return perf->early_stacks_used;
}

static int attach_to_ring(struct perf_source *perf, int32_t tid, const struct perf_ring *ring)
{
    struct perf_event_attr attributes = perf->attributes;
    attributes.disabled = false;
    int descriptor = perf_open_into(&attributes, tid, ring->cpu, ring->descriptor);
    if (descriptor >= 0)
        g_array_append_val(perf->attached, descriptor);
    return MAX(-descriptor, 0);
}

int perf_source_attach(struct perf_source *perf, int32_t tid)
{
    unsigned first = perf->attached->len;
    if (first < MOST_EVENTS_TO_ADJUST)
        pin(perf, tid);
    int code = 0;
    for (unsigned i = 0; i < perf->ring_count && !code; i++)
        code = attach_to_ring(perf, tid, &perf->rings[i]);
    if (code)
        detach_from(perf, first);
    return code;
}

/* Only a new task inherits an event, so each living one must be given that of a new CPU. */
static void follow_cpus(struct perf_source *perf, uint64_t now)
{
    cpu_set_t online = online_cpus();
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (!CPU_ISSET(cpu, &online) || CPU_ISSET(cpu, &perf->covered) || open_ring(perf, cpu))
            continue;
        CPU_SET(cpu, &perf->covered);
        GHashTableIter threads;
        g_hash_table_iter_init(&threads, perf->threads);
        for (void *tid; g_hash_table_iter_next(&threads, &tid, NULL);)
            attach_to_ring(perf, GPOINTER_TO_INT(tid), &perf->rings[perf->ring_count - 1]);
        perf->broken_since = now;
        perf->whole_again = clock_now();
    }
    perf->cpus_checked_at = now;
}

int perf_source_probe(const struct perf_source *perf, int32_t tid)
{
    int descriptor = perf_open(&perf->attributes, tid, perf->rings[0].cpu);
    if (descriptor >= 0)
        close(descriptor);
    return MAX(-descriptor, 0);
}

bool perf_source_sees_kernel(const struct perf_source *perf)
{
    return !perf->attributes.exclude_kernel;
}

struct ring_size perf_source_ring_size(const struct perf_source *perf)
{
    return (struct ring_size){perf->wanted_ring_size, perf->ring_size};
}

int perf_source_descriptor(const struct perf_source *perf)
{
    return perf->watcher;
}

void perf_source_stop(struct perf_source *perf)
{
    detach_from(perf, 0);
    wakings_stop(perf->wakings);
    for (unsigned i = 0; i < perf->ring_count; i++)
        ioctl(perf->rings[i].descriptor, PERF_EVENT_IOC_DISABLE, 0);
}

void perf_source_accept(struct perf_source *perf, const struct event *event)
{
    bool lacks_hooks = wakings_accept(perf->wakings, event);
    for (unsigned i = 0; lacks_hooks && i < perf->ring_count; i++)
        wakings_follow(perf->wakings, event->process, perf->rings[i].cpu,
                       perf->rings[i].descriptor);
    if (event->type == EVENT_SAMPLE && event->origin == ORIGIN_PERF)
        churn_note_sample(&perf->churn, event->sample.period);
    if (event->type == EVENT_THREAD && event->change.kind == TASK_STARTED)
        g_hash_table_add(perf->threads, GINT_TO_POINTER(event->thread->tid));
    if (event->type == EVENT_THREAD && event->change.kind == TASK_ENDED) {
        g_hash_table_remove(perf->threads, GINT_TO_POINTER(event->thread->tid));
        churn_note_end(&perf->churn, event->change.run_time);
    }
}

void perf_source_adjust(struct perf_source *perf, uint64_t now)
{
    if (now >= perf->cpus_checked_at + CPU_CHECK_PERIOD)
        follow_cpus(perf, now);
    uint64_t period = churn_period(&perf->churn, now);
    if (period == perf->attributes.sample_period || perf->attached->len > MOST_EVENTS_TO_ADJUST)
        return;
    perf->attributes.sample_period = period;
    for (unsigned i = 0; i < perf->ring_count; i++)
        ioctl(perf->rings[i].descriptor, PERF_EVENT_IOC_PERIOD, &period);
    for (unsigned i = 0; i < perf->attached->len; i++)
        ioctl(g_array_index(perf->attached, int, i), PERF_EVENT_IOC_PERIOD, &period);
}
