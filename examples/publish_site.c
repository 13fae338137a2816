/*
 * Why does publishing take so long? The indexer uses most of the CPU, and nobody waits for it. The
 * critical path leads to a thread that uses none: it holds the cache's lock while it uploads.
 *
 *   cc -O2 -g -pthread -D_GNU_SOURCE publish_site.c -o publish_site
 *   setae record -- ./publish_site
 *   setae what-if --faster upload_cache=2
 *   ./publish_site --twice-the-bandwidth
 */
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* Each of these stays a call of its own, so that the stacks read like the source. */
#define STEP __attribute__((noinline)) static

static pthread_mutex_t cache_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool is_published;
static int bandwidth = 1;

static inline __attribute__((always_inline)) double cpu_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

/* A macro, so that the time is its user's own. */
#define COMPUTE(ms)                                     \
    for (double end = cpu_ms() + (ms); cpu_ms() < end;) \
        for (volatile int step = 0; step < 200000; step++)

STEP void read_pages(void)
{
    COMPUTE(200);
}

STEP void lay_out(void)
{
    COMPUTE(250);
}

STEP void store_pages(void)
{
    pthread_mutex_lock(&cache_lock);
    COMPUTE(100);
    pthread_mutex_unlock(&cache_lock);
}

STEP void upload_cache(void)
{
    pthread_mutex_lock(&cache_lock);
    usleep(1200000 / bandwidth); /* a slow network */
    pthread_mutex_unlock(&cache_lock);
}

STEP void index_words(void)
{
    COMPUTE(1);
}

STEP void compress(void)
{
    COMPUTE(300);
}

STEP void *renderer(void *unused)
{
    lay_out();
    store_pages();
    return unused;
}

STEP void *uploader(void *unused)
{
    upload_cache();
    return unused;
}

STEP void *indexer(void *unused)
{
    while (!is_published)
        index_words();
    return unused;
}

STEP void make_archive(void)
{
    pid_t child = fork();
    if (child == 0) {
        pthread_setname_np(pthread_self(), "archiver");
        compress();
        _exit(0);
    }
    waitpid(child, NULL, 0);
}

static pthread_t start(void *(*run)(void *), const char *name)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, run, NULL) != 0)
        _exit(1);
    pthread_setname_np(thread, name);
    return thread;
}

int main(int count, char **arguments)
{
    struct timespec began, ended;
    clock_gettime(CLOCK_MONOTONIC, &began);
    if (count > 1 && strcmp(arguments[1], "--twice-the-bandwidth") == 0)
        bandwidth = 2;
    pthread_t indexing = start(indexer, "indexer");
    read_pages();
    pthread_t uploading = start(uploader, "uploader");
    pthread_join(start(renderer, "renderer"), NULL);
    make_archive();
    is_published = true;
    pthread_join(uploading, NULL);
    pthread_join(indexing, NULL);
    clock_gettime(CLOCK_MONOTONIC, &ended);
    if (bandwidth > 1)
        printf("Measured:   %.2f s\n", (double)(ended.tv_sec - began.tv_sec) +
                                           (double)(ended.tv_nsec - began.tv_nsec) / 1e9);
    return 0;
}
