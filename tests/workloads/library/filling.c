/* filling KIND [ROUNDS]: fills the history with one kind of content, until its input is closed. */
#include <poll.h>
#include <pthread.h>
#include <setae.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "workload.h"

#define ROUND 100

static long serial;

static void *nothing(void *unused)
{
    return unused;
}

static void threads(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, nothing, NULL);
    pthread_join(thread, NULL);
}

static void processes(void)
{
    if (fork() == 0)
        _exit(0);
    wait(NULL);
}

static void *doze(void *unused)
{
    for (;;)
        sleep_ms(2);
    return unused;
}

static void samples(void)
{
    pthread_t thread;
    if (serial < 64)
        pthread_create(&thread, NULL, doze, NULL);
    burn(0.05);
}

static void *doze_longer(void *unused)
{
    for (;;)
        sleep_ms(40);
    return unused;
}

static void crowd(void)
{
    pthread_t thread;
    if (serial < 1000)
        pthread_create(&thread, NULL, doze_longer, NULL);
}

static void markers(void)
{
    SETAE_MARK("tick", .text = "the same text");
}

static void texts(void)
{
    char text[32];
    snprintf(text, sizeof text, "request %ld", serial);
    SETAE_MARK("tick", .text = text);
}

static void counters(void)
{
    char name[32];
    snprintf(name, sizeof name, "level %ld", serial % 1000);
    setae_gauge_set(name, SETAE_INTEGER, serial);
}

static void allocations(void)
{
    static void *volatile blocks[1000];
    free(blocks[serial % 1000]);
    blocks[serial % 1000] = malloc(100000);
}

/* Each bit picks one of two calls. */
FRAME static void descend(unsigned long bits, int depth)
{
    if (depth == 0) {
        SETAE_MARK("tick", .stack = SETAE_HERE);
    } else if (bits & 1) {
        descend(bits >> 1, depth - 1);
        __asm__ volatile("nop");
    } else {
        descend(bits >> 1, depth - 1);
    }
}

static void stacks(void)
{
    descend(random(), 30);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*step)(void);
        int rest; /* microseconds after each round, for the recorder to keep up */
    } kinds[] = {
        {"threads", threads, 0},     {"processes", processes, 0},        {"samples", samples, 0},
        {"crowd", crowd, 10000},     {"markers", markers, 100},          {"texts", texts, 100},
        {"counters", counters, 100}, {"allocations", allocations, 1000}, {"stacks", stacks, 4000}};
    size_t kind = 0;
    while (strcmp(kinds[kind].name, argv[1]) != 0)
        kind++;
    report("pid", getpid());
    for (long round = 0;
         argc > 2 ? round < atol(argv[2]) : !poll(&(struct pollfd){0, POLLIN, 0}, 1, 0); round++) {
        for (int i = 0; i < ROUND; i++, serial++)
            kinds[kind].step();
        if (kinds[kind].rest)
            usleep(kinds[kind].rest);
    }
    report("steps", serial);
    return 0;
}
