/* A library whose one busy function gets its name from -DWORK. */
#include "workload.h"

#ifndef WORK
#define WORK work
#endif

FRAME static double WORK(void)
{
    return burn(100);
}

FRAME double plugin_run(void)
{
    return WORK();
}
