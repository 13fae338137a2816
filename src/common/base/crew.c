#include "common/base/crew.h"

#include <glib.h>
#include <stdbool.h>

struct crew {
    unsigned helpers;
    GThreadPool *pool;

    GMutex lock; /* for the rest */
    GCond all_done;
    void (*job)(void *context, size_t index);
    void *context;
    size_t count, taken, done;
};

struct crew *crew_create(unsigned helpers)
{
    struct crew *crew = g_new0(struct crew, 1);
    crew->helpers = helpers;
    g_mutex_init(&crew->lock);
    g_cond_init(&crew->all_done);
    return crew;
}

void crew_destroy(struct crew *crew)
{
    if (crew->pool)
        g_thread_pool_free(crew->pool, true, true);
    g_mutex_clear(&crew->lock);
    g_cond_clear(&crew->all_done);
    g_free(crew);
}

/* A helper that wakes late finds no job, or those of a later run. */
static void take_jobs(void *data, G_GNUC_UNUSED void *unused)
{
    struct crew *crew = data;
    g_mutex_lock(&crew->lock);
    while (crew->taken < crew->count) {
        size_t index = crew->taken++;
        g_mutex_unlock(&crew->lock);
        crew->job(crew->context, index);
        g_mutex_lock(&crew->lock);
        if (++crew->done == crew->count)
            g_cond_signal(&crew->all_done);
    }
    g_mutex_unlock(&crew->lock);
}

static void call_helpers(struct crew *crew, unsigned wanted)
{
    if (!crew->pool)
        crew->pool = g_thread_pool_new(take_jobs, NULL, (int)crew->helpers, true, NULL);
    for (unsigned called = g_thread_pool_unprocessed(crew->pool); called < wanted; called++)
        g_thread_pool_push(crew->pool, crew, NULL);
}

void crew_run(struct crew *crew, unsigned helpers_wanted, size_t count,
              void (*job)(void *context, size_t index), void *context)
{
    g_mutex_lock(&crew->lock);
    crew->job = job;
    crew->context = context;
    crew->count = count;
    crew->taken = crew->done = 0;
    g_mutex_unlock(&crew->lock);

    if (helpers_wanted && crew->helpers)
        call_helpers(crew, MIN(helpers_wanted, crew->helpers));
    take_jobs(crew, NULL);

    g_mutex_lock(&crew->lock);
    while (crew->done < crew->count)
        g_cond_wait(&crew->all_done, &crew->lock);
    g_mutex_unlock(&crew->lock);
}
