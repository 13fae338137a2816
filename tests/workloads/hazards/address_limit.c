/* Starts as many small threads as it planned to, within a limit on its address space. */
#include <sys/resource.h>

#include "check.h"

static void *idle(void *unused)
{
    pause();
    return unused;
}

int main(void)
{
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 128 << 10);
    CHECK(setrlimit(RLIMIT_AS, &(struct rlimit){128 << 20, 128 << 20}) == 0);
    for (int i = 0; i < 600; i++)
        CHECK(pthread_create(&(pthread_t){0}, &small, idle, NULL) == 0);
    sampled_work();
    return 0;
}
