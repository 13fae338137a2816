#include "record/rings/census.h"

#include <stdio.h>

#include "common/base/clock.h"
#include "common/events/queue.h"
#include "common/events/task.h"
#include "common/proc/proc.h"

/* The thread rests for this many times its work, so it takes a twentieth of a CPU at most. */
#define REST_FACTOR 20
#define SHORTEST_REST (50 * MILLISECOND)

struct census {
    bool counts_memory, seeks_rings;
    GThread *thread;
    GMutex lock; /* over the rest */
    GCond stopping;
    bool should_stop;
    GHashTable *processes; /* by pid: whether it has regions */
    struct event_queue *found;
};

static void add(struct census *census, int32_t pid, struct event event)
{
    event.origin = ORIGIN_PROC;
    event.time = clock_now();
    event.pid = event.tid = pid;
    g_autoptr(GMutexLocker) held = g_mutex_locker_new(&census->lock);
    event_queue_add(census->found, &event);
}

static void count_files(struct census *census, int32_t pid)
{
    char text[PROC_TEXT_SIZE];
    uint64_t files, shared;
    if (proc_read(text, sizeof text, "/proc/%d/status", pid) > 0 &&
        proc_number(text, "RssFile:", &files) && proc_number(text, "RssShmem:", &shared))
        add(census, pid,
            (struct event){EVENT_COUNTER, .counter = memory_figure(FIGURE_NAME_FILE_MEMORY,
                                                                   (files + shared) << 10)});
}

/* smaps is maps with figures under each line, which cost a walk through the page tables. */
static void read_mappings(struct census *census, int32_t pid, bool has_regions)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, has_regions ? "smaps" : "maps");
    FILE *file = fopen(path, "re");
    if (!file)
        return;
    g_autoptr(GArray) spans = g_array_new(false, false, sizeof(struct resident_span));
    struct resident_span span = {0};
    const char *figure = "";
    bool is_whole = false, has_uring = false, has_aio = false;
    char *line = NULL, sharing;
    for (size_t size = 0; getline(&line, &size, file) > 0;) {
        if (!g_ascii_isupper(*line) &&
            sscanf(line, "%lx-%lx %*3c%c", &span.start, &span.end, &sharing) == 3) {
            figure = sharing == 's' ? "Rss:" : "Anonymous:";
            /* The list breaks off if the image ends meanwhile, and the stack is near its end. */
            is_whole |= g_str_has_suffix(line, " [stack]\n");
            has_uring |= g_str_has_suffix(line, " anon_inode:[io_uring]\n");
            has_aio |= g_str_has_suffix(line, " /[aio] (deleted)\n");
        } else if (proc_number(line, figure, &span.bytes) && span.bytes) {
            span.bytes <<= 10;
            g_array_append_val(spans, span);
        }
    }
    free(line);
    fclose(file);
    if (has_regions && is_whole)
        add(census, pid,
            (struct event){EVENT_RESIDENCE, .residence = {(void *)spans->data, spans->len}});
    const char *rings[] = {has_uring ? PATH_IO_URING : NULL, has_aio ? PATH_AIO : NULL};
    for (size_t i = 0; census->seeks_rings && i < G_N_ELEMENTS(rings); i++) {
        if (rings[i])
            add(census, pid,
                (struct event){EVENT_FILE_USE,
                               .file = &(struct file_use){rings[i], {[FILE_CALLS] = 1}}});
    }
}

void census_take(struct census *census, int32_t pid, bool has_regions)
{
    if (census->counts_memory)
        count_files(census, pid);
    if (census->seeks_rings || has_regions)
        read_mappings(census, pid, has_regions);
}

static void *run(void *context)
{
    struct census *census = context;
    g_autoptr(GMutexLocker) held = g_mutex_locker_new(&census->lock);
    while (!census->should_stop) {
        uint64_t start = clock_read(CLOCK_THREAD_CPUTIME_ID);
        g_autoptr(GList) pids = g_hash_table_get_keys(census->processes);
        for (GList *pid = pids; pid && !census->should_stop; pid = pid->next) {
            bool has_regions = g_hash_table_lookup(census->processes, pid->data);
            g_mutex_unlock(&census->lock);
            census_take(census, GPOINTER_TO_INT(pid->data), has_regions);
            g_mutex_lock(&census->lock);
        }
        uint64_t work = clock_read(CLOCK_THREAD_CPUTIME_ID) - start;
        uint64_t rest = MAX(REST_FACTOR * work, SHORTEST_REST);
        if (!census->should_stop)
            g_cond_wait_until(&census->stopping, &census->lock,
                              g_get_monotonic_time() + (int64_t)(rest / MICROSECOND));
    }
    return NULL;
}

struct census *census_create(bool counts_memory, bool seeks_rings)
{
    struct census *census = g_new(struct census, 1);
    *census = (struct census){counts_memory, seeks_rings, .processes = g_hash_table_new(NULL, NULL),
                              .found = event_queue_create()};
    g_mutex_init(&census->lock);
    g_cond_init(&census->stopping);
    /* Without it, processes are still looked at as they exit. */
    census->thread = g_thread_try_new("census", run, census, NULL);
    return census;
}

void census_destroy(struct census *census)
{
    g_mutex_lock(&census->lock);
    census->should_stop = true;
    g_cond_signal(&census->stopping);
    g_mutex_unlock(&census->lock);
    g_clear_pointer(&census->thread, g_thread_join);
    g_hash_table_unref(census->processes);
    event_queue_destroy(census->found);
    g_cond_clear(&census->stopping);
    g_mutex_clear(&census->lock);
    g_free(census);
}

void census_accept(struct census *census, const struct event *event)
{
    bool is_region = event->type == EVENT_ALLOCATION; /* the heaps stage passes on no other */
    if (!is_region && (event->type != EVENT_PROCESS || event->change.kind == TASK_CHANGED))
        return;
    g_autoptr(GMutexLocker) held = g_mutex_locker_new(&census->lock);
    void *pid = GINT_TO_POINTER(event->process->pid);
    if (!is_region && event->change.kind == TASK_ENDED)
        g_hash_table_remove(census->processes, pid);
    else
        g_hash_table_insert(census->processes, pid, GINT_TO_POINTER(is_region));
}

void census_deliver(struct census *census, const struct event_sink *sink)
{
    g_autoptr(GMutexLocker) held = g_mutex_locker_new(&census->lock);
    struct source *found = event_queue_source(census->found);
    found->deliver(found, TIME_NEVER - 1, sink);
}
