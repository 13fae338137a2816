#include "record/history/open_intervals.h"

#include <string.h>

#include "common/base/clock.h"

/* What a frame of its stack may cost each time that an interval is written. */
#define STORED_FRAME_SIZE (sizeof(struct entry_frame) + sizeof(struct entry_node))

struct interval_key {
    uint64_t id;
    uint32_t process;
};

struct interval {
    struct interval_key key;
    GList by_age, by_thread;
    size_t cost;
    uint32_t stored_chunk;
    const struct thread_info *thread;
    struct stack *stack;
    struct marker marker;
    /* Then the snapshot, the values and the text that `marker` points to. */
};

struct open_intervals {
    struct scribe *scribe;
    struct history *history;
    GHashTable *by_key;    /* owns them */
    GHashTable *by_thread; /* a GQueue for each living thread that has had one */
    GQueue by_age;
    size_t cost;
};

static guint key_hash(const void *data)
{
    const struct interval_key *key = data;
    return g_int64_hash(&key->id) ^ key->process << 16;
}

static gboolean key_equal(const void *left, const void *right)
{
    const struct interval_key *a = left, *b = right;
    return a->id == b->id && a->process == b->process;
}

struct open_intervals *open_intervals_create(struct scribe *scribe, struct history *history)
{
    struct open_intervals *intervals = g_new(struct open_intervals, 1);
    *intervals = (struct open_intervals){
        .scribe = scribe,
        .history = history,
        .by_key = g_hash_table_new_full(key_hash, key_equal, g_free, NULL),
        .by_thread = g_hash_table_new_full(NULL, NULL, NULL, g_free),
    };
    return intervals;
}

void open_intervals_destroy(struct open_intervals *intervals)
{
    open_intervals_clear(intervals);
    g_hash_table_unref(intervals->by_key);
    g_hash_table_unref(intervals->by_thread);
    g_free(intervals);
}

static uint32_t open_chunk_number(const struct open_intervals *intervals)
{
    return intervals->history->streams[SHARE_MARKERS].chunk_number;
}

static size_t size_of_text(const char *text)
{
    return text ? strlen(text) + 1 : 0;
}

static void move_text(const char **text, char **room)
{
    if (!*text)
        return;
    char *copy = *room;
    *room = stpcpy(copy, *text) + 1;
    *text = copy;
}

static struct interval *copy_of(const struct marker *marker)
{
    size_t count = marker->schema && marker->values ? marker->schema->field_count : 0;
    size_t snapshot_size = marker->stack ? sizeof *marker->stack : 0;
    size_t size = sizeof(struct interval) + snapshot_size + count * sizeof *marker->values +
                  size_of_text(marker->name) + size_of_text(marker->category) +
                  size_of_text(marker->color) + size_of_text(marker->text) +
                  size_of_text(marker->stack_thread_name);
    for (size_t i = 0; i < count; i++)
        size += size_of_text(marker->values[i].string);

    struct interval *interval = g_malloc(size);
    *interval = (struct interval){.by_age = {interval}, {interval}, size, .marker = *marker};
    struct marker *copy = &interval->marker;
    struct snapshot *snapshot = (void *)(interval + 1);
    struct marker_value *values = (void *)((char *)snapshot + snapshot_size);
    char *room = (char *)(values + count);
    if (marker->stack) {
        *snapshot = (struct snapshot){.time = marker->stack->time};
        copy->stack = snapshot;
    }
    copy->values = marker->values ? values : NULL;
    for (size_t i = 0; i < count; i++) {
        values[i] = marker->values[i];
        move_text(&values[i].string, &room);
    }
    const char **texts[] = {&copy->name, &copy->category, &copy->color, &copy->text,
                            &copy->stack_thread_name};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        move_text(texts[i], &room);
    return interval;
}

static void forget(struct open_intervals *intervals, struct interval *interval)
{
    g_queue_unlink(&intervals->by_age, &interval->by_age);
    g_queue_unlink(g_hash_table_lookup(intervals->by_thread, interval->thread),
                   &interval->by_thread);
    intervals->cost -= interval->cost;
    stack_unref(interval->stack);
    g_hash_table_remove(intervals->by_key, interval);
}

/* It will not be written again, so from here on it can be lost with a chunk. */
static void let_go(struct open_intervals *intervals, struct interval *interval)
{
    history_count(intervals->history, SHARE_MARKERS);
    forget(intervals, interval);
}

static void remember(struct open_intervals *intervals, const struct thread_info *thread,
                     const struct marker *marker, struct stack *stack)
{
    struct interval *interval = copy_of(marker);
    interval->key = (struct interval_key){marker->pair_id, thread->process->serial};
    interval->thread = thread;
    interval->stack = stack_ref(stack);
    interval->cost += stack ? stack->depth * STORED_FRAME_SIZE : 0;
    interval->stored_chunk = open_chunk_number(intervals);
    GQueue *of_thread = g_hash_table_lookup(intervals->by_thread, thread);
    if (!of_thread)
        g_hash_table_insert(intervals->by_thread, (void *)thread, of_thread = g_new0(GQueue, 1));
    g_queue_push_tail_link(of_thread, &interval->by_thread);
    g_queue_push_tail_link(&intervals->by_age, &interval->by_age);
    g_hash_table_add(intervals->by_key, interval);

    intervals->cost += interval->cost;
    while (intervals->cost > history_restating_limit(intervals->history, SHARE_MARKERS))
        let_go(intervals, g_queue_peek_head(&intervals->by_age));
}

static void restate(struct open_intervals *intervals, struct interval *interval)
{
    if (interval->stored_chunk != open_chunk_number(intervals))
        scribe_marker(intervals->scribe, interval->thread, &interval->marker, interval->stack);
    interval->stored_chunk = open_chunk_number(intervals);
}

void open_intervals_note(struct open_intervals *intervals, const struct thread_info *thread,
                         const struct marker *marker, struct stack *stack)
{
    if (marker->phase != MARKER_BEGIN && marker->phase != MARKER_END)
        return;
    struct interval *known = g_hash_table_lookup(
        intervals->by_key, &(struct interval_key){marker->pair_id, thread->process->serial});
    if (known) {
        restate(intervals, known);
        let_go(intervals, known);
    }
    if (marker->phase == MARKER_BEGIN && thread->end == TIME_NEVER)
        remember(intervals, thread, marker, stack);
}

void open_intervals_restate(struct open_intervals *intervals)
{
    for (GList *link = intervals->by_age.head; link; link = link->next)
        restate(intervals, link->data);
}

void open_intervals_end_thread(struct open_intervals *intervals, const struct thread_info *thread)
{
    GQueue *of_thread = g_hash_table_lookup(intervals->by_thread, thread);
    for (struct interval *interval; of_thread && (interval = g_queue_peek_head(of_thread));) {
        restate(intervals, interval);
        let_go(intervals, interval);
    }
    g_hash_table_remove(intervals->by_thread, thread);
}

void open_intervals_clear(struct open_intervals *intervals)
{
    for (struct interval *interval; (interval = g_queue_peek_head(&intervals->by_age));)
        forget(intervals, interval);
}
