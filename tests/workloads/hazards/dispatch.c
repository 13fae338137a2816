/* Traps its own system calls for a while, as an emulator does, and computes meanwhile. */
#include <signal.h>
#include <sys/prctl.h>

#include "check.h"

#define SET_DISPATCH 59

int main(void)
{
    sampled_work();
    static volatile char traps;
    if (prctl(SET_DISPATCH, 1, 0, 0, &traps) < 0)
        return 77;
    traps = 1;
    for (volatile long i = 0; i < 100000000; i++)
        continue;
    traps = 0;
    return 0;
}
