/* ping_pong TRIPS: two processes pass a byte back and forth through pipes. */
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
