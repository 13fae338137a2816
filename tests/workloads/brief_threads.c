/* brief_threads COUNT MS [LONG_MS]: threads one after another, and a long one born halfway. */
#include <pthread.h>
#include <stdlib.h>
#include <sys/prctl.h>

#include "workload.h"

static double brief_ms, long_total;

FRAME static void *brief_work(void *unused)
{
    if (brief_ms > 0)
        burn(brief_ms);
    return unused;
}

FRAME static void *long_work(void *milliseconds)
{
    prctl(PR_SET_NAME, "long");
    report("long", burn(atof(milliseconds)));
    long_total = cpu_ms();
    return NULL;
}

int main(int argc, char **argv)
{
    int count = atoi(argv[1]);
    brief_ms = atof(argv[2]);
    pthread_t brief, lasting = 0;
    for (int i = 0; i < count; i++) {
        if (i == count / 2 && argc > 3)
            pthread_create(&lasting, NULL, long_work, argv[3]);
        pthread_create(&brief, NULL, brief_work, NULL);
        pthread_join(brief, NULL);
    }
    if (lasting)
        pthread_join(lasting, NULL);
    /* A thread cannot read the cost of its own exit, but the process's clock holds it. */
    report("brief", clock_ms(CLOCK_PROCESS_CPUTIME_ID) - cpu_ms() - long_total);
    return 0;
}
