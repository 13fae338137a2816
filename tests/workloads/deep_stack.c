/*
 * Works under 100 frames of a little over 1 KiB each. With "turns", two callers whose frames are
 * alike take quick turns at that. With "helper", each has work of its own done by a common helper.
 */
#include <string.h>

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

FRAME static void other_descend(int depth)
{
    volatile char padding[1024];
    padding[0] = 0;
    if (depth > 1)
        other_descend(depth - 1 + padding[0]);
    else
        other_leaf(200);
}

FRAME static void first_work(int depth)
{
    descend(depth, leaf, 100);
}

FRAME static void helper(void (*work)(int))
{
    work(100);
}

FRAME static void first_client(void)
{
    helper(first_work);
}

FRAME static void second_client(void)
{
    helper(other_descend);
}

FRAME int main(int argc, char **argv)
{
    if (argc == 1) {
        caller(200);
    } else if (strcmp(argv[1], "helper") == 0) {
        first_client();
        second_client();
    } else {
        for (int turn = 0; turn < 600; turn++) {
            caller(0.4);
            other_caller(0.4);
        }
    }
    return 0;
}
