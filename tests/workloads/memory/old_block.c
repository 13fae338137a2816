/* Keeps a block from a thread that ends at once, and then allocates and frees for a second. */
#include <pthread.h>
#include <stdlib.h>

#include "workload.h"

void *volatile sink;

FRAME static void *early(void *unused)
{
    sink = malloc(32 << 20);
    return unused;
}

FRAME static void busy(void)
{
    for (double start = wall_ms(); wall_ms() < start + 1000; sleep_ms(1))
        free(sink = malloc(2 << 20));
}

int main(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, early, NULL);
    pthread_join(thread, NULL);
    busy();
}
