/* Stops itself, and then does a little of everything that is hard to unwind. */
#include <alloca.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "workload.h"

static volatile size_t dynamic_size = 40;

FRAME static int compare_in_aligned_frame(const void *left, const void *right)
{
    _Alignas(64) char aligned[64];
    char *copy = alloca(dynamic_size);
    __asm__ volatile("" : : "r"(aligned), "r"(copy) : "memory");
    return memcmp(left, right, dynamic_size / 40);
}

/* Its epilogue leaves a caller's frame of the same function where its own would be. */
FRAME static int recurse_in_variable_frame(int depth)
{
    char fixed[48], *variable = alloca(dynamic_size);
    __asm__ volatile("" : : "r"(fixed), "r"(variable) : "memory");
    int below = depth ? recurse_in_variable_frame(depth - 1) : 0;
    __asm__ volatile("" : : "r"(fixed), "r"(variable) : "memory");
    return below + depth;
}

FRAME int main(void)
{
    raise(SIGSTOP);
    recurse_in_variable_frame(3);
    char letters[] = "cab";
    qsort(letters, 3, 1, compare_in_aligned_frame);
    return wall_ms() < 0;
}
