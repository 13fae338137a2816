/* A thread that ends early, and children that are made and end in every way. Prints their ids. */
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "workload.h"

#define WORK_MS 40

FRAME static void work_in_child(const char *name)
{
    report(name, getpid());
    burn(WORK_MS);
}

FRAME static void *work_in_thread(void *unused)
{
    report("thread", gettid());
    report("thread_start", wall_ms());
    burn(WORK_MS);
    prctl(PR_SET_NAME, "early-bird");
    report("thread_end", wall_ms());
    return unused;
}

static void run_child(const char *name, void (*end)(void))
{
    pid_t pid = fork();
    if (pid == 0) {
        work_in_child(name);
        end();
    }
    waitpid(pid, NULL, 0);
}

static void end_with_exit(void)
{
    exit(3);
}

static void end_without_cleanup(void)
{
    _exit(4);
}

static void end_with_crash(void)
{
    prctl(PR_SET_DUMPABLE, 0);
    raise(SIGSEGV);
}

static void end_with_kill(void)
{
    raise(SIGKILL);
}

static void end_after_grandchild(void)
{
    run_child("grandchild", end_with_kill);
    exit(0);
}

int main(int argc, char **argv)
{
    if (argc > 1) {
        work_in_child(argv[1]);
        return 5;
    }
    report("root", getpid());
    pthread_t thread;
    pthread_create(&thread, NULL, work_in_thread, NULL);
    pthread_join(thread, NULL);

    run_child("exited", end_with_exit);
    run_child("underscored", end_without_cleanup);
    run_child("crashed", end_with_crash);
    run_child("killed", end_with_kill);
    run_child("middle", end_after_grandchild);

    pid_t pid;
    posix_spawn(&pid, argv[0], NULL, NULL, (char *[]){argv[0], "spawned", "two words", NULL},
                environ);
    waitpid(pid, NULL, 0);
    pid = vfork(); /* NOLINT(clang-analyzer-security.insecureAPI.vfork): the thing under test */
    if (pid == 0) {
        execl(argv[0], argv[0], "vforked", NULL);
        _exit(1);
    }
    waitpid(pid, NULL, 0);
    return 0;
}
