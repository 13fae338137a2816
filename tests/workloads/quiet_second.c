/*
 * quiet_second KIND...: a child of each kind gets almost no CPU for a second, for its own reason.
 * The kinds are sleeping, starved, stopped and throttled=CGROUP_PROCS_DESCRIPTOR.
 */
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

#define SECOND_MS 1000

FRAME static void spin_until(double end)
{
    while (wall_ms() < end) {
        for (int i = 0; i < 50000; i++)
            __asm__ volatile("");
    }
}

/* To the first or the second CPU that is allowed, or the only one. */
static void pin(int rank)
{
    cpu_set_t cpus;
    sched_getaffinity(0, sizeof cpus, &cpus);
    int chosen = 0;
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (CPU_ISSET(cpu, &cpus) && rank-- >= 0)
            chosen = cpu;
    }
    CPU_ZERO(&cpus);
    CPU_SET(chosen, &cpus);
    sched_setaffinity(0, sizeof cpus, &cpus);
}

static void report_schedstat(void)
{
    double running, delayed;
    FILE *file = fopen("/proc/self/schedstat", "r");
    cpu_ms(); /* brings the run time up to date */
    if (fscanf(file, "%lf %lf", &running, &delayed) == 2) {
        report("running_ms", running / 1e6);
        report("starved_ms", delayed / 1e6);
    }
    fclose(file);
}

/* Returns 0 in the child. */
static pid_t start(const char *name)
{
    pid_t pid = fork_child();
    if (pid)
        report(name, pid);
    else
        prctl(PR_SET_NAME, name);
    return pid;
}

static pid_t starve(double end)
{
    for (int i = 0; i < 2; i++) {
        if (start(i ? "hog-b" : "hog-a") == 0) {
            pin(0);
            spin_until(end);
            exit(0);
        }
    }
    pid_t victim = start("starved");
    if (victim == 0) {
        pin(0);
        spin_until(wall_ms() + 40);
        setpriority(PRIO_PROCESS, 0, 19);
        spin_until(end);
        report_schedstat();
        exit(0);
    }
    return victim;
}

static void throttle(int procs, double end)
{
    if (start("throttled") == 0) {
        pin(1);
        if (write(procs, "0", 1) != 1)
            exit(1);
        spin_until(end);
        exit(0);
    }
}

FRAME static void stop_here(void)
{
    raise(SIGSTOP);
}

int main(int argc, char **argv)
{
    double end = wall_ms() + SECOND_MS;
    pid_t stopped = 0, starved = 0;
    for (int i = 1; i < argc; i++) {
        if (!strcmp(argv[i], "sleeping") && start("sleeping") == 0)
            exit(sleep_ms(SECOND_MS) < 0);
        if (!strcmp(argv[i], "stopped") && (stopped = start("stopped")) == 0) {
            stop_here();
            exit(0);
        }
        if (!strcmp(argv[i], "starved"))
            starved = starve(end);
        if (!strncmp(argv[i], "throttled=", strlen("throttled=")))
            throttle(atoi(strchr(argv[i], '=') + 1), end);
    }
    if (stopped) {
        waitpid(stopped, NULL, WUNTRACED);
        report("stopped_ms", sleep_ms(SECOND_MS));
        kill(stopped, SIGCONT);
    }
    int status, failures = 0;
    struct rusage usage;
    for (pid_t child; (child = wait3(&status, 0, &usage)) > 0;) {
        failures += status != 0;
        timeradd(&usage.ru_utime, &usage.ru_stime, &usage.ru_utime);
        if (child == starved)
            report("with_exit_ms", usage.ru_utime.tv_sec * 1e3 + usage.ru_utime.tv_usec / 1e3);
    }
    return failures;
}
