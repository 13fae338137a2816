/*
 * Why does the indexer have so few samples? Two encoders and an indexer share one CPU, and the
 * indexer has lowered its own priority. A logger that merely sleeps is there for contrast.
 *
 *     setae record -- build/examples/starved_indexer
 */
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define RUN_SECONDS 2.0

static double deadline;
static volatile uint64_t result;

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

static void churn(int rounds)
{
    uint64_t value = result;
    for (int i = 0; i < rounds; i++)
        value = value * 6364136223846793005 + (value >> 33) + 1;
    result = value;
}

__attribute__((noinline)) static void estimate_motion(void)
{
    churn(200000);
}

__attribute__((noinline)) static void quantize(void)
{
    churn(80000);
}

__attribute__((noinline)) static void index_document(void)
{
    churn(50000);
}

static void use_only(int cpu)
{
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET(cpu, &cpus);
    sched_setaffinity(0, sizeof cpus, &cpus);
}

static void encode(int cpu)
{
    use_only(cpu);
    while (now() < deadline) {
        estimate_motion();
        quantize();
    }
}

static void build_index(int cpu)
{
    use_only(cpu);
    setpriority(PRIO_PROCESS, 0, 19);
    while (now() < deadline)
        index_document();
}

static void flush_logs(int cpu)
{
    (void)cpu;
    while (now() < deadline)
        usleep(250000);
}

static void start(const char *name, void (*job)(int cpu), int cpu)
{
    pid_t pid = fork();
    if (pid < 0)
        perror("fork");
    if (pid != 0)
        return;
    prctl(PR_SET_NAME, name);
    job(cpu);
    exit(0);
}

int main(void)
{
    int cpu = sched_getcpu();
    deadline = now() + RUN_SECONDS;
    start("encoder", encode, cpu);
    start("encoder", encode, cpu);
    start("indexer", build_index, cpu);
    start("logger", flush_logs, cpu);
    while (wait(NULL) > 0)
        continue;
    return 0;
}
