/* Blocks every signal, as servers do, and checks that the mask means what it says. */
#include <signal.h>
#include <spawn.h>

#include "check.h"

static void check_blocked(void)
{
    sigset_t mask, pending;
    CHECK(pthread_sigmask(SIG_BLOCK, NULL, &mask) == 0 && sigismember(&mask, SIGURG));
    CHECK(sigpending(&pending) == 0 && !sigismember(&pending, SIGURG));
}

static void *work(void *unused)
{
    sampled_work();
    check_blocked();
    return unused;
}

static void *idle(void *unused)
{
    for (;;)
        pause();
    return unused;
}

int main(int argc, char **argv)
{
    if (argc > 1) {
        check_blocked();
        return 0;
    }
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    join_thread(start_thread(work, NULL));

    char *again[] = {argv[0], "inherited", NULL};
    pid_t child = fork();
    if (child == 0) {
        check_blocked();
        execv(argv[0], again);
    }
    CHECK(wait_for(child) == 0);
    CHECK(posix_spawn(&child, argv[0], NULL, NULL, again, environ) == 0 && wait_for(child) == 0);

    start_thread(idle, NULL);
    CHECK(kill(getpid(), SIGURG) == 0);
    burn(20);
    siginfo_t info;
    CHECK(sigtimedwait(&all, &info, &(struct timespec){10, 0}) == SIGCHLD);
    CHECK(sigtimedwait(&all, &info, &(struct timespec){10, 0}) == SIGURG);
    CHECK(info.si_code == SI_USER && info.si_pid == getpid());
    CHECK(sigtimedwait(&all, &info, &(struct timespec){0, 0}) == -1);
    puts("masked");
    return 0;
}
