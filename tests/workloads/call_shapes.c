/* Spends a little time in each kind of frame. Tests find lines by the comments that name them. */
#include <alloca.h>
#include <signal.h>

#include "workload.h"

#define EACH_MS 40

FRAME static void leaf(void)
{
    burn(EACH_MS); /* line: leaf */
}

static inline __attribute__((always_inline)) void inlined(void)
{
    leaf(); /* line: inlined */
}

FRAME static void outer(void)
{
    inlined(); /* line: outer */
}

FRAME static void handler(int signal)
{
    burn(EACH_MS + 0 * signal);
}

FRAME static void interrupted(void)
{
    signal(SIGUSR1, handler);
    raise(SIGUSR1);
}

FRAME static void reads_clock(void)
{
    for (double start = cpu_ms(); cpu_ms() - start < 2 * EACH_MS;) {
        for (int i = 0; i < 5000; i++)
            wall_ms();
    }
}

FRAME static void sleeps_in_fixed_frame(void)
{
    report("sleeps_in_fixed_frame", sleep_ms(EACH_MS));
}

FRAME static void sleeps_in_variable_frame(size_t size)
{
    volatile char *bytes = alloca(size);
    for (size_t i = 0; i < size; i++)
        bytes[i] = 0;
    report("sleeps_in_variable_frame", sleep_ms(EACH_MS));
}

FRAME int main(void)
{
    outer();
    interrupted();
    reads_clock();
    sleeps_in_fixed_frame();
    sleeps_in_variable_frame(3000);
    return 0;
}
