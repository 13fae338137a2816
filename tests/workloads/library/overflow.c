/* overflow markers|counters THREADS COUNT: each thread emits COUNT, and then all is quiet. */
#include <setae.h>

#include "check.h"

static int count;

static void *emit_markers(void *unused)
{
    for (int i = 0; i < count; i++)
        SETAE_MARK("flood");
    return unused;
}

/* Slowly enough that no ring need drop any. */
static void *name_counters(void *unused)
{
    char name[32];
    for (int i = 0; i < count; i++) {
        snprintf(name, sizeof name, "connection %d", i);
        setae_counter_add(name, SETAE_BYTES, 1);
        if (i % 2000 == 0)
            sleep_ms(3);
    }
    return unused;
}

static FRAME void before_flood(void)
{
    burn(40);
}

int main(int argc, char **argv)
{
    pthread_t threads[16];
    int thread_count = argc == 4 ? atoi(argv[2]) : 0;
    count = atoi(argv[3]);
    SETAE_MARK("first");
    before_flood();
    for (int i = 0; i < thread_count; i++)
        threads[i] = start_thread(strcmp(argv[1], "markers") ? name_counters : emit_markers, NULL);
    for (int i = 0; i < thread_count; i++)
        join_thread(threads[i]);
    sleep_ms(300);
    SETAE_MARK("last");
    return 0;
}
