/* A program with no call of the library, whose children end before it does: tree ENDING */
#include <signal.h>
#include <spawn.h>
#include <sys/prctl.h>
#ifndef WITHOUT_HEADER
#include <setae.h>
#endif

#include "check.h"

static volatile sig_atomic_t endings;

static void count_ending(int number)
{
    (void)number;
    endings++;
}

static void *work(void *unused)
{
    pthread_setname_np(pthread_self(), "worker");
    sampled_work();
    return unused;
}

static void start_children(char *program)
{
    pid_t killed = fork(), spawned;
    if (killed == 0) {
        sampled_work();
        raise(SIGKILL);
    }
    wait_for(killed);
    CHECK(posix_spawn(&spawned, program, NULL, NULL, (char *[]){program, "child", NULL}, environ) ==
          0);
    wait_for(spawned);
    report("killed", killed);
    report("spawned", spawned);
}

int main(int argc, char **argv)
{
    const char *ending = argc > 1 ? argv[1] : "";
    if (!strcmp(ending, "child")) {
        sampled_work();
        return 3;
    }
    report("pid", getpid());
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    signal(SIGCHLD, count_ending);
    CHECK(wait(NULL) == -1 && errno == ECHILD);
    CHECK(dup(0) == 3);
    sampled_work();
    join_thread(start_thread(work, NULL));
    start_children(argv[0]);
    CHECK(wait(NULL) == -1 && errno == ECHILD && endings == 2);
    CHECK(chdir("/") == 0);

    if (!strcmp(ending, "crash"))
        abort();
    if (!strcmp(ending, "kill"))
        raise(SIGKILL);
    return 0;
}
