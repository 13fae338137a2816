#include "record/files/files.h"

#include "common/events/task.h"

struct files {
    struct event_sink next;
    GHashTable *totals; /* of struct file_use, each followed by its path */
    uint64_t passed_on_at;
};

static guint use_hash(const void *use)
{
    return g_str_hash(((const struct file_use *)use)->path) +
           ((const struct file_use *)use)->total.thread;
}

static gboolean use_equal(const void *left, const void *right)
{
    const struct file_use *a = left, *b = right;
    return a->total.thread == b->total.thread && g_str_equal(a->path, b->path);
}

struct files *files_create(struct event_sink next)
{
    struct files files = {next, g_hash_table_new_full(use_hash, use_equal, g_free, NULL)};
    return g_memdup2(&files, sizeof files);
}

void files_destroy(struct files *files)
{
    g_hash_table_unref(files->totals);
    g_free(files);
}

static void add(struct files *files, const struct event *event)
{
    /* It may have been born and gone unseen. */
    const struct thread_info *thread = event->thread;
    if (!thread && process_lives(event->process))
        thread = event->process->threads.head->data;
    if (!thread)
        return;
    /* News that comes late must not fall into a segment that has been saved. */
    uint64_t time = MAX(event->time, files->passed_on_at + 1);
    struct file_use key = {event->file->path, .total = {time, time, thread->serial}};
    struct file_use *use = g_hash_table_lookup(files->totals, &key);
    if (!use) {
        use = g_malloc(sizeof *use + strlen(key.path) + 1);
        *use = key;
        use->path = memcpy(use + 1, key.path, strlen(key.path) + 1);
        g_hash_table_add(files->totals, use);
    }
    use->total.last = MAX(use->total.last, time);
    for (int i = 0; i < FILE_SUM_COUNT; i++)
        use->sums[i] += event->file->sums[i];
}

static void pass_on_totals(struct files *files, uint64_t now)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, files->totals);
    for (void *use; g_hash_table_iter_next(&each, &use, NULL);)
        event_emit(&files->next,
                   &(struct event){EVENT_FILE_TOTAL, ORIGIN_RECORDER, now, .file = use});
    g_hash_table_remove_all(files->totals);
    files->passed_on_at = now;
}

void files_accept(void *stage, const struct event *event)
{
    struct files *files = stage;
    if (event->type == EVENT_FILE_USE)
        add(files, event);
    else if (event->type == EVENT_SETTLE || event->type == EVENT_STATE ||
             (event->type == EVENT_RESTATE && event->share == SHARE_FILES))
        pass_on_totals(files, event->time);
    event_emit(&files->next, event);
}
