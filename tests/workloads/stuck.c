/* stuck locks|pipe|slow|own: threads or processes that wait for each other, until an alarm ends
 * them.
 */
#include <signal.h>

#include "check.h"

static pthread_mutex_t left_lock = PTHREAD_MUTEX_INITIALIZER,
                       right_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t both;

static void *take_both(void *first)
{
    pthread_mutex_lock(first);
    pthread_barrier_wait(&both);
    pthread_mutex_lock(first == &left_lock ? &right_lock : &left_lock);
    return NULL;
}

static FRAME void *hold_for_long(void *unused)
{
    pthread_mutex_lock(&left_lock);
    pthread_barrier_wait(&both);
    sleep_ms(5000);
    return unused;
}

int main(int count, char **arguments)
{
    CHECK(count == 2);
    alarm(1);
    int ends[2];
    CHECK(pipe(ends) == 0);
    if (strcmp(arguments[1], "own") == 0)
        return read(ends[0], &count, 1);
    pthread_barrier_init(&both, NULL, 2);
    if (strcmp(arguments[1], "pipe") != 0) {
        start_thread(strcmp(arguments[1], "locks") ? hold_for_long : take_both, &left_lock);
        take_both(&right_lock);
    }
    pid_t child = fork_child();
    close(ends[child ? 1 : 0]);
    static char bytes[4096];
    while (child == 0)
        CHECK(write(ends[1], bytes, sizeof bytes) > 0);
    return wait_for(child);
}
