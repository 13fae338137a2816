/*
 * ping_pong TRIPS [yielding]: two processes pass a byte back and forth through pipes. A yielding
 * parent is preempted by each of its writes, and so never has to sleep.
 */
#include <sched.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "workload.h"

FRAME static void echo(int from, int to)
{
    char byte;
    while (read(from, &byte, 1) == 1 && write(to, &byte, 1) == 1)
        continue;
}

FRAME static void serve(int from, int to, long trips)
{
    char byte = 0;
    while (trips-- && write(to, &byte, 1) == 1 && read(from, &byte, 1) == 1)
        continue;
}

int main(int argc, char **argv)
{
    int there[2], back[2];
    if (argc < 2 || pipe(there) || pipe(back))
        return 1;
    if (fork() == 0) {
        close(there[1]);
        echo(there[0], back[1]);
        return 0;
    }
    if (argc > 2 && sched_setscheduler(0, SCHED_IDLE, &(struct sched_param){0}) < 0)
        return 1;
    report("pid", getpid());
    double start = wall_ms();
    long trips = atol(argv[1]);
    serve(back[0], there[1], trips);
    report("trip_us", (wall_ms() - start) * 1000 / trips);
    close(there[1]);
    wait(NULL);
    report("cpu", cpu_ms());
    return 0;
}
