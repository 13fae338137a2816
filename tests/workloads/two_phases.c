/* Usage: two_phases CPU_MS SLEEP_MS. Computes, then sleeps. */
#include <stdlib.h>

#include "workload.h"

static FRAME double compute(long milliseconds)
{
    return burn(milliseconds);
}

static FRAME double rest(long milliseconds)
{
    return sleep_ms(milliseconds);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return EXIT_FAILURE;
    report("compute", compute(strtol(argv[1], NULL, 10)));
    report("rest", rest(strtol(argv[2], NULL, 10)));
    return EXIT_SUCCESS;
}
