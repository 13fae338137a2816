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

FRAME int main(void)
{
    raise(SIGSTOP);
    char letters[] = "cab";
    qsort(letters, 3, 1, compare_in_aligned_frame);
    return wall_ms() < 0;
}
