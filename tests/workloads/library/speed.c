/*
 * For bench/library.py: speed WHAT. Prints the median and mean nanoseconds of CPU time for one
 * call, and how many calls it made. Markers are paced, at a million a second.
 */
#include <setae.h>

#include "check.h"
#include "common/wire/ticks.h"

#define BATCHES 200
#define TEN(statement)                                                                        \
    statement statement statement statement statement statement statement statement statement \
        statement

static FRAME void mark(int tens)
{
    while (tens--) {
        TEN({ SETAE_MARK("tick"); })
    }
}

static FRAME void span(int tens)
{
    while (tens--) {
        TEN({ SETAE_SPAN("load"); })
    }
}

static FRAME void label(int tens)
{
    while (tens--) {
        TEN({ SETAE_LABEL("parse"); })
    }
}

static FRAME void capture(int tens)
{
    char stack[8192] = "";
    __asm__ volatile("" : : "r"(stack) : "memory");
    while (tens--) {
        TEN({ setae_stack_free(setae_stack_capture()); })
    }
}

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(int argc, char **argv)
{
    const char *what = argv[argc - 1];
    void (*calls)(int) = !strcmp(what, "span")      ? span
                         : !strcmp(what, "label")   ? label
                         : !strcmp(what, "capture") ? capture
                                                    : mark;
    bool is_paced = setae_is_active() && (calls == mark || calls == span);
    int batch = calls == capture ? 500 : is_paced ? 5000 : 500000;
    double costs[BATCHES], sum = 0, start = wall_ms();
    for (int i = 0; i < BATCHES; i++) {
        double before = cpu_ms();
        calls(batch / 10);
        sum += costs[i] = (cpu_ms() - before) * 1e6 / batch;
        double ahead = start + (i + 1) * batch / 1e3 - wall_ms();
        if (is_paced && ahead > 0)
            usleep(ahead * 1e3);
    }
    report("seconds", (wall_ms() - start) / 1e3);
    qsort(costs, BATCHES, sizeof *costs, compare);
    report("median", costs[BATCHES / 2]);
    report("mean", sum / BATCHES);
    double before = cpu_ms();
    for (int i = 0; i < 1000000; i++)
        cpu_counter();
    report("counter", cpu_ms() - before);
    report("calls", BATCHES * batch);
    return 0;
}
