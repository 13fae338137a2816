/* A program whose one busy function gets its name from -DWORK. */
#include "workload.h"

#ifndef WORK
#define WORK work
#endif

/* Exported with -rdynamic, right before the other: a name that a careless symbolizer borrows. */
FRAME void neighbour(void)
{
    fflush(stdout);
}

FRAME static void WORK(void)
{
    report("cpu", burn(100));
}

FRAME int main(void)
{
    neighbour();
    WORK();
    return 0;
}
