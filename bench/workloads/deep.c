/*
 * deep MS: spins 32 frames deep, and measures what is taken from it. Every jump of the clock is a
 * gap; the part of the gaps that the thread spent on its CPU is the cost of interrupts and
 * handlers.
 */
#include <stdlib.h>

#include "workload.h"

#define DEPTH 32
#define SMALLEST_GAP_MS 0.001

FRAME static void spin(double duration)
{
    double start = wall_ms(), cpu_start = cpu_ms(), gaps = 0, last = start;
    while (last < start + duration) {
        double now = wall_ms();
        gaps += now - last > SMALLEST_GAP_MS ? now - last : 0;
        last = now;
    }
    double off_cpu = (last - start) - (cpu_ms() - cpu_start);
    report("gaps", gaps);
    report("gaps_on_cpu", gaps - off_cpu);
}

FRAME static void descend(int depth, double duration)
{
    volatile char locals[96];
    locals[0] = depth;
    if (locals[0] < DEPTH)
        descend(depth + 1, duration);
    else
        spin(duration);
}

int main(int argc, char **argv)
{
    descend(1, argc > 1 ? atof(argv[1]) : 0);
    return 0;
}
