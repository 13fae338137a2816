/* timed NAME COMMAND...: prints the CPU time, peak memory, start and end of a command's tree. */
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "workload.h"

static double milliseconds(struct timeval time)
{
    return time.tv_sec * 1e3 + time.tv_usec / 1e3;
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    double start = wall_ms();
    pid_t pid = fork();
    if (pid == 0) {
        execvp(argv[2], argv + 2);
        perror(argv[2]);
        _exit(127);
    }
    int status = 1;
    struct rusage usage = {0};
    wait4(pid, &status, 0, &usage);
    const char *name = argv[1];
    printf("%s_start %.4f\n%s_end %.4f\n%s_cpu %.4f\n%s_memory %ld\n", name, start, name, wall_ms(),
           name, milliseconds(usage.ru_utime) + milliseconds(usage.ru_stime), name,
           usage.ru_maxrss * 1024);
    return status != 0;
}
