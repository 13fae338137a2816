/*
 * Works under 100 frames of a little over 1 KiB each. With an argument, two callers whose frames
 * are alike take quick turns at that.
 */
#include "workload.h"

FRAME static void leaf(double milliseconds)
{
    burn(milliseconds);
}

FRAME static void other_leaf(double milliseconds)
{
    burn(milliseconds);
}

FRAME static void descend(int depth, void (*work)(double), double milliseconds)
{
    volatile char padding[1024];
    padding[0] = 0;
    if (depth > 1)
        descend(depth - 1 + padding[0], work, milliseconds);
    else
        work(milliseconds);
}

FRAME static void caller(double milliseconds)
{
    descend(100, leaf, milliseconds);
}

FRAME static void other_caller(double milliseconds)
{
    descend(100, other_leaf, milliseconds);
}

FRAME int main(int argc, __attribute__((unused)) char **argv)
{
    if (argc == 1)
        caller(200);
    for (int turn = 0; argc > 1 && turn < 600; turn++) {
        caller(0.4);
        other_caller(0.4);
    }
    return 0;
}
