/*
 * A spinning thread, a sleeping thread and a sleeping child, until standard input ends. Prints its
 * pid once all have names. For each byte of input it starts one more thread.
 */
#include <glob.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "workload.h"

static sem_t named;

FRAME static void *keep_spinning(void *name)
{
    prctl(PR_SET_NAME, name);
    sem_post(&named);
    while (burn(2) > 0)
        sleep_ms(2);
    return NULL;
}

FRAME static void *keep_sleeping(void *name)
{
    prctl(PR_SET_NAME, name);
    sem_post(&named);
    pause();
    return NULL;
}

FRAME static int wait_for_input(int descriptor)
{
    char byte;
    return read(descriptor, &byte, 1);
}

/* Of all its threads, by the kernel's own count. */
static double starved_ms(void)
{
    glob_t files = {0};
    double sum = 0, delay;
    glob("/proc/self/task/*/schedstat", 0, NULL, &files);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        FILE *file = fopen(files.gl_pathv[i], "r");
        sum += fscanf(file, "%*f %lf", &delay) == 1 ? delay / 1e6 : 0;
        fclose(file);
    }
    return sum;
}

int main(void)
{
    int lifeline[2];
    if (pipe(lifeline))
        return 1;
    pid_t child = fork();
    if (child == 0) {
        close(lifeline[1]);
        return wait_for_input(lifeline[0]);
    }
    pthread_t thread;
    sem_init(&named, 0, 0);
    pthread_create(&thread, NULL, keep_spinning, "spinner");
    pthread_create(&thread, NULL, keep_sleeping, "sleeper");
    sem_wait(&named);
    sem_wait(&named);
    report("child", child);
    report("pid", getpid());
    while (wait_for_input(STDIN_FILENO) > 0)
        pthread_create(&thread, NULL, keep_spinning, "latecomer");
    report("starved_ms", starved_ms());
    return 0;
}
