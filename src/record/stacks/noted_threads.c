#include "record/stacks/noted_threads.h"

/* After this much time in user mode without notes, a thread has turned to native work. */
#define PATIENCE (500 * MILLISECOND)

struct noted_threads {
    GHashTable *patience_left; /* by serial */
};

struct noted_threads *noted_threads_create(void)
{
    struct noted_threads threads = {g_hash_table_new(NULL, NULL)};
    return g_memdup2(&threads, sizeof threads);
}

void noted_threads_destroy(struct noted_threads *threads)
{
    g_hash_table_unref(threads->patience_left);
    g_free(threads);
}

void noted_threads_add(struct noted_threads *threads, const struct event *sample)
{
    if (sample->thread && sample->thread->end == TIME_NEVER)
        g_hash_table_insert(threads->patience_left, GUINT_TO_POINTER(sample->thread->serial),
                            GSIZE_TO_POINTER(PATIENCE));
}

void noted_threads_remove(struct noted_threads *threads, const struct thread_info *thread)
{
    g_hash_table_remove(threads->patience_left, GUINT_TO_POINTER(thread->serial));
}

bool noted_threads_replace(struct noted_threads *threads, const struct event *sample)
{
    if (sample->origin != ORIGIN_PERF || !sample->thread || sample->thread->process->obstacle)
        return false;
    void *key = GUINT_TO_POINTER(sample->thread->serial);
    uint64_t left = GPOINTER_TO_SIZE(g_hash_table_lookup(threads->patience_left, key));
    /* A timer's sample comes only at the end of a system call. */
    if (left && !sample->sample.snapshot->in_kernel)
        g_hash_table_insert(threads->patience_left, key,
                            GSIZE_TO_POINTER(excess(left, sample->sample.period)));
    return left;
}
