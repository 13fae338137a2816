/* Keeps and touches 150 MiB, bit by bit; with an argument, all at once, and then waits as long. */
#include <stdlib.h>
#include <string.h>

#include "workload.h"

void *volatile kept;

FRAME static void cache_insert(void)
{
    kept = memset(malloc(3 << 20), 1, 3 << 20);
}

int main(int count, char **arguments)
{
    (void)arguments;
    for (int i = 0; i < 100; i++) {
        if (count > 1 ? i < 50 : i % 2)
            cache_insert();
        if (count == 1 || i >= 50)
            sleep_ms(count > 1 ? 20 : 10);
    }
}
