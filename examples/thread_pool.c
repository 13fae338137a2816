/*
 * A thread pool whose jobs show where they were queued.
 *
 *   cc -O2 -g thread_pool.c $(pkg-config --cflags --libs setae) -o thread_pool
 *   SETAE_STARTUP=1 SETAE_SHUTDOWN=pool.json.gz ./thread_pool
 *
 * In the viewer's marker chart, each "job" on a worker holds the stack that queued it.
 */
#include <pthread.h>
#include <setae.h>
#include <stdio.h>

#define WORKERS 3
#define JOBS 24

struct job {
    const char *kind;
    unsigned long steps;
    uint64_t queued_at, flow;
    setae_stack *origin;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_job = PTHREAD_COND_INITIALIZER;
static struct job jobs[JOBS];
static unsigned queued, taken;
static setae_schema *job_fields;

static void submit(const char *kind, unsigned long steps)
{
    struct job job = {kind, steps, setae_now(), setae_new_id(), setae_stack_capture()};
    SETAE_MARK("queued", .text = kind, .flow = job.flow);
    pthread_mutex_lock(&lock);
    jobs[queued++] = job;
    setae_gauge_set("waiting jobs", SETAE_INTEGER, queued - taken);
    pthread_cond_broadcast(&has_job);
    pthread_mutex_unlock(&lock);
}

/* NULL when all have been taken. */
static struct job *next_job(void)
{
    SETAE_LABEL("waiting for a job");
    pthread_mutex_lock(&lock);
    while (taken == queued && taken < JOBS)
        pthread_cond_wait(&has_job, &lock);
    struct job *job = taken < JOBS ? &jobs[taken++] : NULL;
    setae_gauge_set("waiting jobs", SETAE_INTEGER, queued - taken);
    pthread_mutex_unlock(&lock);
    return job;
}

static void run(const struct job *job)
{
    SETAE_LABEL("job", .text = job->kind, .category = "Jobs", .color = "green");
    SETAE_SPAN("job", .text = job->kind, .stack = job->origin, .category = "Jobs",
               .fields = SETAE_FIELDS(job_fields, setae_number(setae_now() - job->queued_at)),
               .ends_flow = job->flow);
    for (volatile unsigned long step = 0; step < job->steps; step++)
        continue;
}

static void *work(void *name)
{
    setae_set_thread_name(name);
    for (struct job *job; (job = next_job());) {
        run(job);
        setae_stack_free(job->origin);
    }
    return NULL;
}

static void import_photo(void)
{
    SETAE_LABEL("importing");
    submit("decode", 10000000);
    submit("thumbnail", 3000000);
}

int main(void)
{
    job_fields = setae_schema_create("Job");
    setae_schema_add(job_fields, "waited", "Time in the queue", SETAE_DURATION, SETAE_NO_GRAPH);

    static char names[WORKERS][16];
    pthread_t workers[WORKERS];
    for (int i = 0; i < WORKERS; i++) {
        snprintf(names[i], sizeof names[i], "worker %d", i + 1);
        if (pthread_create(&workers[i], NULL, work, names[i]) != 0)
            return 1;
    }
    for (int i = 0; i < JOBS / 2; i++)
        import_photo();
    for (int i = 0; i < WORKERS; i++)
        pthread_join(workers[i], NULL);
    printf("%u jobs done\n", taken);
    return 0;
}
