#include "read/transform/segments.h"

#include <math.h>

#include "common/base/error.h"
#include "common/base/order.h"
#include "read/path/walk.h"
#include "read/profile/allocations.h"
#include "read/profile/copy.h"
#include "read/profile/findings.h"
#include "read/profile/wakes.h"

/* Files round a profile's ends outward, to the microsecond. */
#define ROUNDING 0.0025

static int compare_recordings(const struct profile *a, const struct profile *b)
{
    return COMPARE(a->meta.start_time, b->meta.start_time)
               ?: g_strcmp0(a->meta.host, b->meta.host)
               ?: COMPARE(a->meta.rank, b->meta.rank);
}

static int compare_segments(const void *left, const void *right)
{
    const struct profile *a = *(void *const *)left, *b = *(void *const *)right;
    return compare_recordings(a, b) ?: COMPARE(a->meta.start, b->meta.start) ?: COMPARE(profile_process_at(a, 0)->start, profile_process_at(b, 0)->start);
}

/* A process or thread that outlived the last segment that had it. */
struct survivor {
    uint32_t index;
    double seen_until;
};

struct joint {
    struct profile_copy copy;
    GHashTable *processes, *threads; /* survivors, by id */
    bool is_repeated;
};

/* Returns the index of the task that this one goes on with, or else `added`. */
static uint32_t follow_task(struct joint *joint, GHashTable *survivors, int32_t id,
                            struct profile_range life, uint32_t added)
{
    const struct profile_meta *meta = &joint->copy.from->meta;
    const struct survivor *known = g_hash_table_lookup(survivors, GINT_TO_POINTER(id));
    joint->is_repeated |= known && known->seen_until > meta->start + ROUNDING;
    struct survivor task = {known && life.start <= meta->start + ROUNDING ? known->index : added,
                            meta->end};
    if (isnan(life.end))
        g_hash_table_insert(survivors, GINT_TO_POINTER(id), g_memdup2(&task, sizeof task));
    else
        g_hash_table_remove(survivors, GINT_TO_POINTER(id));
    return task.index;
}

/* Uses up `more`, which may be NULL like *array. */
static void extend(GArray **array, GArray *more)
{
    if (*array && more) {
        g_array_append_vals(*array, more->data, more->len);
        g_array_unref(more);
    } else if (more) {
        *array = more;
    }
}

static void extend_column(Column **column, Column *more)
{
    if (*column && more) {
        column_extend(*column, more->data, more->len);
        column_destroy(more);
    } else if (more) {
        *column = more;
    }
}

static void join_counters(struct profile *whole, uint32_t first_new, uint32_t process)
{
    for (uint32_t i = whole->counters->len; i-- > first_new;) {
        struct profile_counter *counter = profile_counter_at(whole, i);
        counter->process = process;
        for (struct profile_counter *old = profile_counter_at(whole, 0);
             old < profile_counter_at(whole, first_new); old++) {
            if (old->process == process && old->name == counter->name) {
                extend_column(&old->points, counter->points);
                g_array_remove_index(whole->counters, i);
                break;
            }
        }
    }
}

/* What is still live is carried by the next segment, and takes over from there. */
static void end_allocations(const struct profile_process *process, double time)
{
    FOR_EACH(struct profile_allocation, each, process->allocations) {
        each->end = isnan(each->end) ? fmax(time, each->start) : each->end;
    }
}

static uint32_t join_process(struct joint *joint, uint32_t original)
{
    struct profile *whole = joint->copy.to;
    uint32_t counters = whole->counters->len, added = profile_copy_process(&joint->copy, original);
    struct profile_process later = *profile_process_at(whole, added);
    uint32_t index = follow_task(joint, joint->processes, later.pid,
                                 (struct profile_range){later.start, later.end}, added);
    if (index == added)
        return added;
    struct profile_process *process = profile_process_at(whole, index);
    end_allocations(process, later.start);
    extend_column(&process->allocations, later.allocations);
    later.allocations = process->allocations;
    later.id = process->id;
    later.start = process->start;
    later.peak_memory = fmax(later.peak_memory, process->peak_memory);
    later.unexplained_memory = fmax(later.unexplained_memory, process->unexplained_memory);
    *process = later;
    whole->processes->len = added;
    join_counters(whole, counters, index);
    return index;
}

static void continue_thread(struct profile_thread *thread, const struct profile_thread *later)
{
    thread->name = later->name;
    thread->end = later->end;
    thread->starts_visible |= later->starts_visible;
    /* The next segment has the intervals that were still open. */
    KEEP_ROWS(struct profile_marker, marker, thread->markers, marker->phase != PHASE_OPEN);
    extend_column(&thread->samples, later->samples);
    extend_column(&thread->markers, later->markers);
    extend_column(&thread->wakes, later->wakes);
    extend(&thread->files, later->files);
    extend(&thread->legs, later->legs);
}

static void join_threads(struct joint *joint, const uint32_t *processes)
{
    struct profile *whole = joint->copy.to;
    const struct profile *next = joint->copy.from;
    uint32_t first = whole->threads->len, count = first;
    g_autofree uint32_t *places = g_new(uint32_t, next->threads->len + 1);
    for (uint32_t i = 0; i < next->threads->len; i++) {
        const struct profile_thread *thread = profile_thread_at(next, i);
        profile_copy_thread(&joint->copy, thread, processes[thread->process]);
        places[i] = follow_task(joint, joint->threads, thread->tid,
                                (struct profile_range){thread->start, thread->end}, count);
        count += places[i] == count;
    }
    for (uint32_t i = 0; i < next->threads->len; i++) {
        struct profile_thread later = *profile_thread_at(whole, first + i);
        FOR_EACH_WAKE(wake, &later)
            wake_renumber(wake, places);
        if (places[i] < first)
            continue_thread(profile_thread_at(whole, places[i]), &later);
        else
            *profile_thread_at(whole, places[i]) = later;
    }
    whole->threads->len = count;
    profile_copy_findings(&joint->copy, places);
}

static void join_meta(struct profile *whole, const struct profile *next)
{
    struct profile_range gap = {whole->meta.end, next->meta.start};
    if (gap.end > gap.start + ROUNDING)
        g_array_append_val(whole->pauses, gap);
    if (next->meta.end > whole->meta.end) /* not another process's file of the same segment */
        g_array_append_vals(whole->pauses, next->pauses->data, next->pauses->len);
    whole->meta.end = fmax(whole->meta.end, next->meta.end);
    whole->meta.dropped_records += next->meta.dropped_records;
    whole->meta.dropped_markers += next->meta.dropped_markers;
    g_array_set_size(whole->facts, 0);
    FOR_EACH(const struct profile_fact, fact, next->facts)
        profile_add_fact(whole, fact->section, fact->label, "%s", fact->value);
}

static void add_segment(struct joint *joint, struct profile *whole, const struct profile *next)
{
    profile_copy_init(&joint->copy, whole, next);
    if (!whole->processes->len) {
        profile_copy_meta(&joint->copy);
        whole->meta.dropped_records = whole->meta.dropped_markers = 0;
    }
    g_autofree uint32_t *places = g_new(uint32_t, next->processes->len + 1);
    for (uint32_t i = 0; i < next->processes->len; i++)
        places[i] = join_process(joint, i);
    join_threads(joint, places);
    profile_copy_clear(&joint->copy);
    join_meta(whole, next);
}

/* A task whose end fell into no segment must not seem to last as long as the whole. */
static void finish(const struct joint *joint, struct profile *whole)
{
    GHashTable *tables[] = {joint->processes, joint->threads};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
        FOR_EACH_HELD(struct survivor, task, tables[i]) {
            if (task->seen_until < whole->meta.end)
                *(i ? &profile_thread_at(whole, task->index)->end
                    : &profile_process_at(whole, task->index)->end) = task->seen_until;
        }
        g_hash_table_remove_all(tables[i]);
    }
    profile_settle_main_threads(whole);
    profile_settle_wakes(whole);
    profile_sort_findings(whole);
    if (profile_has_path(whole))
        profile_find_path(whole);
}

bool segments_join(GPtrArray *segments, GError **error)
{
    g_ptr_array_sort(segments, compare_segments);
    g_autoptr(GHashTable) processes = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GHashTable) threads = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    struct joint joint = {.processes = processes, .threads = threads};
    for (unsigned done = 0; done < segments->len; done++) {
        struct profile *whole = profile_create();
        g_ptr_array_insert(segments, done, whole);
        do {
            g_autoptr(Profile) next = g_ptr_array_steal_index(segments, done + 1);
            add_segment(&joint, whole, next);
            if (joint.is_repeated)
                return fail(error, "segment %.0f is in more than one of the files",
                            next->meta.segment);
        } while (done + 1 < segments->len &&
                 compare_recordings(whole, segments->pdata[done + 1]) == 0);
        finish(&joint, whole);
    }
    return true;
}
