/* A plugin whose threads use what their libc keeps for each, and must not notice the timer. */
#include <ctype.h>
#include <pthread.h>
#include <signal.h>
#include <threads.h>

#include "check.h"

static pthread_key_t key;
static int endings;

static void count_ending(void *value)
{
    endings += value == &key ? 1 : 100;
}

static void *in_posix_thread(void *letter)
{
    sigset_t all;
    sigfillset(&all);
    CHECK(pthread_sigmask(SIG_BLOCK, &all, NULL) == 0);
    CHECK(isalpha(*(char *)letter) && !pthread_getspecific(key));
    pthread_setspecific(key, &key);
    sampled_work();
    CHECK(sigtimedwait(&all, NULL, &(struct timespec){0}) < 0);
    pthread_exit(letter);
}

static int in_c11_thread(void *letter)
{
    sampled_work();
    return toupper(*(char *)letter);
}

void run(void)
{
    CHECK(pthread_key_create(&key, count_ending) == 0);
    pthread_t thread;
    void *letter;
    int capital;
    CHECK(pthread_create(&thread, NULL, in_posix_thread, "a") == 0);
    CHECK(pthread_join(thread, &letter) == 0 && endings == 1);
    CHECK(thrd_create(&thread, in_c11_thread, letter) == thrd_success);
    CHECK(thrd_join(thread, &capital) == thrd_success && capital == 'A');
}
