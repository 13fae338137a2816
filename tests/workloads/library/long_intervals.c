/* Intervals that outlast a bounded history, around more markers than a small buffer holds. */
#include <setae.h>

#include "check.h"

static void fill_history(void)
{
    for (int round = 0; round < 100; round++) {
        for (int i = 0; i < 500; i++) {
            SETAE_SPAN("brief", .text = "filler");
        }
        sleep_ms(10);
    }
}

static FRAME uint64_t begin_with_details(void)
{
    setae_schema *schema = setae_schema_create("Request");
    setae_schema_add(schema, "peer", NULL, SETAE_STRING, SETAE_NO_GRAPH);
    return SETAE_BEGIN("request", .text = "slow", .stack = SETAE_HERE, .category = "Mine",
                       .fields = SETAE_FIELDS(schema, setae_string("north")));
}

static void *leak(void *unused)
{
    for (int round = 0; round < 40; round++) {
        for (int i = 0; i < 500; i++)
            SETAE_BEGIN("leaked", .text = "filler");
        sleep_ms(5);
    }
    return unused;
}

int main(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], "leak") == 0) {
        join_thread(start_thread(leak, NULL));
        leak(NULL);
        return 0;
    }
    SETAE_END(SETAE_BEGIN("early"));
    SETAE_BEGIN("never ended");
    uint64_t request = begin_with_details();
    double start = wall_ms();
    fill_history();
    report("request", wall_ms() - start);
    SETAE_END(request);
    return 0;
}
