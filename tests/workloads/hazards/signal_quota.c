/* With many threads alive, takes all that is left of the limit on pending signals, and says how
 * much. */
#include <signal.h>
#include <sys/resource.h>

#include "check.h"

static pthread_barrier_t started;

static void *idle(void *unused)
{
    pthread_barrier_wait(&started);
    pause();
    return unused;
}

int main(int count, char **arguments)
{
    pthread_barrier_init(&started, NULL, 201);
    for (int i = 0; i < 200; i++)
        start_thread(idle, NULL);
    pthread_barrier_wait(&started);
    sampled_work();
    int made = 0;
    if (count == 1) {
        for (timer_t timer; timer_create(CLOCK_MONOTONIC, NULL, &timer) == 0;)
            made++;
    } else { /* another process cannot ask for the timers back */
        CHECK(system(arguments[1]) == 0);
    }
    printf("made %d\n", made);
    return 0;
}
