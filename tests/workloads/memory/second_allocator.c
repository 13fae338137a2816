/* Calls mimalloc by its own names. */
#include <stddef.h>

#include "workload.h"

void *mi_malloc(size_t size);
void *mi_recalloc(void *block, size_t count, size_t size);
void mi_free(void *block);

static void *volatile sink;

FRAME static void keeps(void)
{
    for (int i = 0; i < 4096; i++)
        sink = mi_recalloc(mi_malloc(4096), 2, 4096);
}

FRAME static void frees(void)
{
    for (int i = 0; i < 4096; i++)
        mi_free(mi_malloc(8192));
}

int main(void)
{
    keeps();
    frees();
}
