/* errno across samples, and across the calls that have hooks. */
#include <signal.h>

#include "check.h"

static void *nothing(void *unused)
{
    return unused;
}

int main(void)
{
    CHECK(errno == 0);
    errno = EDOM;
    sampled_work();
    sigset_t all, old;
    sigfillset(&all);
    CHECK(sigprocmask(SIG_BLOCK, &all, &old) == 0 && sigprocmask(SIG_SETMASK, &old, NULL) == 0);
    join_thread(start_thread(nothing, NULL));
    pthread_condattr_t attributes;
    CHECK(pthread_condattr_init(&attributes) == 0 &&
          pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC) == 0);
    pid_t child = fork();
    if (child == 0)
        _exit(errno != EDOM);
    CHECK(wait_for(child) == 0 && errno == EDOM);
    CHECK(execl("/no/such/program", "name", NULL) == -1 && errno == ENOENT);
    CHECK(execl("/", "name", NULL) == -1 && errno == EACCES);
    CHECK(waitpid(-1, NULL, 0) == -1 && errno == ECHILD);
    CHECK(syscall(-1) == -1 && errno == ENOSYS);
    puts("kept");
    return 0;
}
