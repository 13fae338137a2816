/* Threads that end in every way, and some that are still running when the process exits. */
#include <threads.h>

#include "check.h"

static void *leave_early(void *value)
{
    pthread_exit(value);
}

static void *be_cancelled(void *unused)
{
    for (;;)
        sleep(100);
    return unused;
}

static int iso_thread(void *unused)
{
    (void)unused;
    sampled_work();
    return -3;
}

static void *keep_starting(void *unused)
{
    for (;;)
        join_thread(start_thread(leave_early, NULL));
    return unused;
}

int main(void)
{
    int result;
    CHECK(join_thread(start_thread(leave_early, &result)) == &result);
    pthread_t sleeper = start_thread(be_cancelled, NULL);
    CHECK(pthread_cancel(sleeper) == 0 && join_thread(sleeper) == PTHREAD_CANCELED);
    start_thread(keep_starting, NULL);
    thrd_t thread;
    CHECK(thrd_create(&thread, iso_thread, NULL) == thrd_success);
    CHECK(thrd_join(thread, &result) == thrd_success && result == -3);
    puts("ended");
    return 0;
}
