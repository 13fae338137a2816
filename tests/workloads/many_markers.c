/* Emits two megabytes of history, slowly enough that no ring need drop any. */
#include <setae.h>

#include "workload.h"

int main(void)
{
    for (int round = 0; round < 50; round++) {
        for (int i = 0; i < 1000; i++)
            SETAE_MARK("filler");
        sleep_ms(4);
    }
    return 0;
}
