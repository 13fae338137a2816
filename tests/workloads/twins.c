/* Two functions with equal code, for a linker to fold, and one function with an alias. */
#include "workload.h"

static volatile unsigned long sink;

FRAME void really_hot(void)
{
    for (int i = 0; i < 1000000; i++)
        sink += i;
}

FRAME void not_called(void)
{
    for (int i = 0; i < 1000000; i++)
        sink += i;
}

FRAME void aliased(void)
{
    burn(30);
}

void aliased_too(void) __attribute__((weak, alias("aliased")));

FRAME int main(int argc, __attribute__((unused)) char **argv)
{
    if (argc > 5)
        not_called();
    while (cpu_ms() < 60)
        really_hot();
    aliased();
    return 0;
}
