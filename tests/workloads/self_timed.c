/*
 * self_timed SHAPE SECONDS: work and sleeps in a shape that is hard to sample. For each function,
 * it prints how long it was running, blocked and starved by the kernel's own totals.
 */
#include <fcntl.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/socket.h>

#include "check.h"

#define POOL_SIZE 300

enum {
    FIRST,
    SECOND,
    THIRD,
    FUNCTIONS
};
static const char *const names[FUNCTIONS] = {"first", "second", "third"};
static struct {
    _Atomic int64_t wall, running, starved; /* in nanoseconds */
} totals[FUNCTIONS];

/* The sum of the squares of the waits for a CPU, in square microseconds. */
static _Atomic int64_t squared_waits;
/* In microseconds: how much too long the sleeps were, besides their waits for a CPU. */
static _Atomic int64_t overslept;
#define TIMER_LATENESS_MS 0.1

struct reading {
    double wall, running, starved, turns;
};

static __thread int schedstat;
static __thread struct reading last;
static double deadline;

/* It reads again if it was preempted between the clocks. */
static struct reading read_clocks(void)
{
    for (;;) {
        char text[96] = "";
        double before = wall_ms(), running = cpu_ms();
        CHECK(pread(schedstat, text, sizeof text - 1, 0) > 0);
        double after = wall_ms();
        char *rest;
        double starved = strtod(strchr(text, ' '), &rest) / 1e6;
        if (after - before < 0.2)
            return (struct reading){after, running, starved, strtol(rest, NULL, 10)};
    }
}

static void start_clocks(void)
{
    schedstat = open("/proc/thread-self/schedstat", O_RDONLY);
    last = read_clocks();
}

struct step {
    enum {
        WORK,
        WORK_UNTIL,
        SLEEP,
        SLEEP_UNTIL,
        SYNC,
        ASK,
        ANSWER
    } kind;
    double ms;
    int times;
};

/* What a hypervisor steals is in neither total, but work that does not sleep is starved of it. */
static void book(int function, struct step step)
{
    struct reading now = read_clocks();
    double wall = now.wall - last.wall, running = now.running - last.running;
    double starved = step.kind < SLEEP ? wall - running : now.starved - last.starved;
    totals[function].wall += (int64_t)(wall * 1e6);
    totals[function].running += (int64_t)(running * 1e6);
    totals[function].starved += (int64_t)(starved * 1e6);
    double waits = now.turns > last.turns ? now.turns - last.turns : 1;
    squared_waits += (int64_t)(starved * starved * 1e6 / waits);
    double asked = step.kind == SLEEP_UNTIL && step.ms > last.wall ? step.ms - last.wall : step.ms;
    double excess = wall - running - starved - (asked + TIMER_LATENESS_MS) * (step.times + 1);
    if ((step.kind == SLEEP || step.kind == SLEEP_UNTIL) && excess > 0)
        overslept += (int64_t)(excess * 1e3);
    last = now;
}

static struct timespec time_of(double ms)
{
    return (struct timespec){ms / 1e3, (int64_t)(ms * 1e6) % 1000000000};
}

static int file, ends[2];

static inline __attribute__((always_inline)) void take(struct step step)
{
    struct timespec time = time_of(step.ms);
    char byte = 0;
    for (int i = 0; i <= step.times; i++) {
        if (step.kind == SLEEP)
            nanosleep(&time, NULL);
        else if (step.kind == SLEEP_UNTIL)
            clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL);
        else if (step.kind == SYNC)
            CHECK(pwrite(file, &i, sizeof i, 0) > 0 && fsync(file) == 0);
        else if (step.kind == ASK)
            CHECK(write(ends[0], &byte, 1) == 1 && read(ends[0], &byte, 1) == 1);
        else if (step.kind == ANSWER)
            CHECK(read(ends[1], &byte, 1) == 1 && burn(step.ms) && write(ends[1], &byte, 1) == 1);
        else if (step.kind == WORK)
            burn(step.ms);
        while (step.kind == WORK_UNTIL && wall_ms() < step.ms) {
        }
    }
}

/* clang-format off */
static FRAME void first(struct step step) { take(step); book(FIRST, step); }
static FRAME void second(struct step step) { take(step); book(SECOND, step); }
static FRAME void third(struct step step) { take(step); book(THIRD, step); }
/* clang-format on */

static void turn(const char *shape, double start)
{
    if (!strcmp(shape, "bursts")) {
        first((struct step){WORK, 2, 0});
        second((struct step){WORK, 2, 0});
        third((struct step){WORK, 2, 0});
        first((struct step){SLEEP, 7.3, 0});
    } else if (!strcmp(shape, "sleeps")) {
        first((struct step){SLEEP, 0.02, 50});
        second((struct step){SLEEP, 2 + 4 * drand48(), 0});
    } else if (!strcmp(shape, "requests")) {
        first((struct step){WORK, 3, 0});
        second((struct step){SLEEP, 0.3, 5});
        third((struct step){SLEEP, 15, 0});
    } else if (!strcmp(shape, "syncs")) {
        first((struct step){SYNC, 0, 0});
        second((struct step){SLEEP, 0.5, 0});
    } else if (!strcmp(shape, "naps")) {
        first((struct step){WORK, 0.02 + 0.07 * drand48(), 0});
        second((struct step){SLEEP, 1.1, 0});
    } else if (!strcmp(shape, "rpc")) {
        first((struct step){WORK, 0.1 + 0.3 * drand48(), 0});
        second((struct step){ASK, 0, 0});
    } else if (!strcmp(shape, "phases")) {
        double scale = (1 + drand48()) * (1 << lrand48() % 8);
        first((struct step){WORK, 0.3 * scale, 0});
        second((struct step){WORK, 0.7 * scale, 0});
    } else if (!strcmp(shape, "loop")) {
        double now = (int64_t)start;
        first((struct step){WORK_UNTIL, now + 0.3, 0});
        second((struct step){WORK_UNTIL, now + 1, 0});
    } else if (!strcmp(shape, "unseen")) { /* as a rule, always between two ticks */
        first((struct step){WORK, 1.2, 0});
        second((struct step){WORK, 1.2, 0});
        int64_t frame = (int64_t)wall_ms() / 12;
        third((struct step){SLEEP_UNTIL, (frame + 1) * 12 + 0.5, 0});
    } else {
        CHECK(!strcmp(shape, "frames"));
        first((struct step){WORK, 1.5, 0});
        second((struct step){WORK, 1.5, 0});
        int64_t frame = (int64_t)wall_ms() / 20;
        third((struct step){SLEEP_UNTIL, (frame + 1) * 20, 0});
    }
}

static void *pool_member(void *number)
{
    start_clocks();
    for (int rest = (intptr_t)number % 400; wall_ms() < deadline; rest = 400) {
        first((struct step){SLEEP, rest, 0});
        second((struct step){SLEEP, 60, 0});
    }
    return NULL;
}

static void *server(void *unused)
{
    for (start_clocks();;)
        third((struct step){ANSWER, 0.2, 0});
    return unused;
}

int main(int count, char **arguments)
{
    CHECK(count == 3);
    deadline = wall_ms() + 1e3 * atof(arguments[2]);
    file = open("self_timed.data", O_WRONLY | O_CREAT, 0600);
    if (!strcmp(arguments[1], "pool")) {
        pthread_t pool[POOL_SIZE];
        for (intptr_t i = 0; i < POOL_SIZE; i++)
            pool[i] = start_thread(pool_member, (void *)(i * 37));
        for (int i = 0; i < POOL_SIZE; i++)
            join_thread(pool[i]);
    }
    if (!strcmp(arguments[1], "rpc")) {
        CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
        start_thread(server, NULL);
    }
    for (start_clocks(); last.wall < deadline;)
        turn(arguments[1], last.wall);
    for (int i = 0; i < FUNCTIONS; i++)
        printf("%s.running %f\n%s.starved %f\n%s.blocked %f\n", names[i], totals[i].running / 1e6,
               names[i], totals[i].starved / 1e6, names[i],
               (totals[i].wall - totals[i].running - totals[i].starved) / 1e6);
    report("squared_waits", (double)squared_waits / 1e6);
    report("overslept", (double)overslept / 1e3);
    return unlink("self_timed.data");
}
