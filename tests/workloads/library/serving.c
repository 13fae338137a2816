/*
 * TICKS [KIND]: an event loop of 20 ms ticks. Its 20th and 30th take 400 ms, if KIND is "busy",
 * "wait" or "idle"; the last only sleeps longer in the usual place.
 */
#include <poll.h>
#include <setae.h>
#include <stdlib.h>
#include <string.h>

#include "workload.h"

void *volatile kept;

FRAME static void slow_request(const char *kind)
{
    if (strcmp(kind, "busy") == 0)
        burn(400);
    else if (strcmp(kind, "wait") == 0)
        sleep_ms(400);
}

FRAME static void keep_one(void)
{
    kept = malloc(2 << 20);
}

int main(int count, char **arguments)
{
    const char *kind = count > 2 ? arguments[2] : "";
    uint64_t serving = SETAE_BEGIN("serving");
    for (int tick = 1; tick <= atoi(arguments[1]); tick++) {
        bool is_slow = tick == 20 || tick == 30;
        poll(NULL, 0, is_slow && strcmp(kind, "idle") == 0 ? 400 : 20);
        SETAE_SPAN("request");
        keep_one();
        burn(1);
        if (is_slow)
            slow_request(kind);
    }
    SETAE_END(serving);
    report("cpu", cpu_ms());
}
