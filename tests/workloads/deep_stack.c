/* Works under 40 frames of a little over 1 KiB each. */
#include "workload.h"

FRAME static void leaf(void)
{
    burn(60);
}

FRAME static void descend(int depth)
{
    volatile char padding[1024];
    padding[0] = 0;
    if (depth > 1)
        descend(depth - 1 + padding[0]);
    else
        leaf();
}

FRAME int main(void)
{
    descend(40);
    return 0;
}
