/* THREADS PAIRS: each thread replaces blocks of 16 to 512 bytes, eight calls deep. */
#include <pthread.h>
#include <stdlib.h>

#include "workload.h"

#define LIVE 1024

static long pairs;

FRAME static void descend(int depth)
{
    if (depth) {
        descend(depth - 1);
        return;
    }
    static __thread void *blocks[LIVE];
    for (long i = 0; i < pairs; i++) {
        free(blocks[i % LIVE]);
        blocks[i % LIVE] = malloc(16 + i * 7 % 497);
    }
}

static void *work(void *unused)
{
    descend(8);
    return unused;
}

int main(int count, char **arguments)
{
    pthread_t threads[64];
    int thread_count = count == 3 ? atoi(arguments[1]) : 0;
    if (thread_count < 1 || thread_count > 64)
        return 2;
    pairs = atol(arguments[2]);
    for (int i = 0; i < thread_count; i++)
        pthread_create(&threads[i], NULL, work, NULL);
    for (int i = 0; i < thread_count; i++)
        pthread_join(threads[i], NULL);
    report("pairs", (double)pairs * thread_count);
}
