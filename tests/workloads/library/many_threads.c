/* Short threads that all mark, capture and rename at once. Prints how many markers they emitted. */
#include <setae.h>

#include "check.h"

#define THREADS 4
#define ROUNDS 10
#define MARKERS 500

static setae_schema *schema;

static void *mark(void *origin)
{
    setae_set_thread_name("marker");
    for (int i = 0; i < MARKERS; i++)
        SETAE_MARK("counted", .stack = i ? NULL : origin,
                   .fields = SETAE_FIELDS(schema, setae_number(i)));
    burn(2);
    setae_stack_free(origin);
    return NULL;
}

int main(void)
{
    schema = setae_schema_create("Counted");
    setae_schema_add(schema, "index", NULL, SETAE_INTEGER, SETAE_NO_GRAPH);
    for (int round = 0; round < ROUNDS; round++) {
        pthread_t threads[THREADS];
        for (int i = 0; i < THREADS; i++)
            threads[i] = start_thread(mark, setae_stack_capture());
        CHECK(setae_resume() == 0);
        for (int i = 0; i < THREADS; i++)
            join_thread(threads[i]);
    }
    report("markers", THREADS * ROUNDS * MARKERS);
    return 0;
}
