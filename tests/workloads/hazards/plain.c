/* Runs, sleeps and exits with 4. It builds against any C library, for any CPU. */
#include "workload.h"

static FRAME void sampled_work(void)
{
    report("running", burn(60) > 0);
}

static FRAME void waiting(void)
{
    sleep_ms(100);
}

int main(void)
{
    sampled_work();
    waiting();
    return 4;
}
