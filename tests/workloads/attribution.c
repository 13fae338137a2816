/* Time that is easy to charge to the wrong function: attribution CASE */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/time.h>

#include "check.h"

static double thirds[3];

static FRAME void first_third(void)
{
    thirds[0] += burn(0.5);
}

static FRAME void second_third(void)
{
    thirds[1] += burn(0.5);
}

static FRAME void last_third(void)
{
    thirds[2] += burn(0.5);
}

static void *do_thirds(void *unused)
{
    first_third();
    second_third();
    last_third();
    return unused;
}

static void like_threads(void)
{
    for (int i = 0; i < 600; i++)
        join_thread(start_thread(do_thirds, NULL));
    report("first_third", thirds[0]);
    report("second_third", thirds[1]);
    report("last_third", thirds[2]);
}

static FRAME void tiny_sleeps(void)
{
    for (int i = 0; i < 80; i++)
        usleep(1);
}

static FRAME double longer_sleep(void)
{
    return sleep_ms(5);
}

static void mixed_sleeps(void)
{
    double slept = 0;
    for (int i = 0; i < 120; i++) {
        tiny_sleeps();
        slept += longer_sleep();
    }
    report("longer_sleep", slept);
}

static FRAME double long_call(int file, size_t size)
{
    static char buffer[32 << 20];
    double start = cpu_ms();
    CHECK(read(file, buffer, size) > 0);
    return cpu_ms() - start;
}

static FRAME double before_call(void)
{
    return burn(100);
}

static void long_calls(void)
{
    int file = open("/dev/urandom", O_RDONLY);
    double before = 0, within = 0;
    for (int i = 0; i < 4; i++) {
        before += before_call();
        within += long_call(file, 32 << 20);
    }
    report("before_call", before);
    report("long_call", within);
}

static volatile double in_handler;

static void handle(int number)
{
    (void)number;
    in_handler += burn(100);
}

/* Once while it runs, and once while it sleeps. */
static void masked_handler(void)
{
    struct sigaction action = {.sa_handler = handle};
    sigfillset(&action.sa_mask);
    sigaction(SIGALRM, &action, NULL);
    ualarm(50000, 0);
    while (in_handler == 0)
        continue;
    ualarm(50000, 0);
    poll(NULL, 0, 5000);
    report("handler", in_handler);
}

static FRAME void untouched_buffer(void)
{
    char line[20000];
    line[0] = '\0';
    __asm__ volatile("" : : "r"(line) : "memory");
    report("untouched_buffer", burn(600));
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {{"threads", like_threads},
                 {"sleeps", mixed_sleeps},
                 {"calls", long_calls},
                 {"handler", masked_handler},
                 {"buffer", untouched_buffer}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        if (argc == 2 && strcmp(argv[1], cases[i].name) == 0)
            cases[i].run();
    }
    return 0;
}
