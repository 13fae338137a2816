/* odd_lives exec|kill|vfork|stops: tasks whose lives take an unusual course. */
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

static void *burn_and_exec(void *program)
{
    burn(300);
    execl(program, program, "report", NULL);
    return NULL;
}

static void kill_at_birth(void)
{
    for (int i = 0; i < 20; i++) {
        pid_t child = fork_child();
        if (child == 0)
            pause();
        kill(child, SIGKILL);
        waitpid(child, NULL, 0);
    }
}

FRAME static void wait_in_vfork(void)
{
    /* NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
    if (vfork() == 0) {
        usleep(100000);
        _exit(0);
    }
    /* NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
    wait(NULL);
}

static void stop_often(void)
{
    pid_t child = fork_child();
    if (child == 0) {
        for (;;)
            burn(1);
    }
    double stopped = 0;
    for (int i = 0; i < 80; i++) {
        kill(child, SIGSTOP);
        waitpid(child, NULL, WUNTRACED);
        stopped += sleep_ms(5);
        kill(child, SIGCONT);
        sleep_ms(4);
    }
    kill(child, SIGKILL);
    wait(NULL);
    report("stopped", stopped);
}

int main(int argc, char **argv)
{
    const char *course = argc > 1 ? argv[1] : "";
    pthread_t thread;
    if (!strcmp(course, "exec") && pthread_create(&thread, NULL, burn_and_exec, argv[0]) == 0)
        pause();
    else if (!strcmp(course, "report"))
        report("cpu", clock_ms(CLOCK_PROCESS_CPUTIME_ID));
    else if (!strcmp(course, "kill"))
        kill_at_birth();
    else if (!strcmp(course, "vfork"))
        wait_in_vfork();
    else if (!strcmp(course, "stops"))
        stop_often();
    return 0;
}
