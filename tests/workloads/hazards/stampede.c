/* A thousand threads wait at a barrier, and leave it together. */
#include "check.h"

#define COUNT 1000

static pthread_barrier_t gate;
static _Atomic int arrivals;

static FRAME void *wait_at_gate(void *unused)
{
    arrivals++;
    pthread_barrier_wait(&gate);
    return unused;
}

int main(void)
{
    static pthread_t threads[COUNT];
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 128 << 10);
    pthread_barrier_init(&gate, NULL, COUNT + 1);
    for (int i = 0; i < COUNT; i++)
        CHECK(pthread_create(&threads[i], &small, wait_at_gate, NULL) == 0);
    while (arrivals < COUNT)
        usleep(1000);
    usleep(300000);
    pthread_barrier_wait(&gate);
    for (int i = 0; i < COUNT; i++)
        join_thread(threads[i]);
    return 0;
}
