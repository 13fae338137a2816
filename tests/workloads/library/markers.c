/* Every kind of marker. It is valid C++ too. */
#include <setae.h>

#include "check.h"

static setae_stack *origin;
static uint64_t fetch;
static int32_t target_tid;
static pthread_barrier_t barrier;

static FRAME void queue_job(void)
{
    SETAE_LABEL("queueing");
    origin = setae_stack_capture();
}

static void *run_origin(void *unused)
{
    setae_set_thread_name("origin thread with a long name");
    report("origin", setae_thread_id());
    queue_job();
    fetch = SETAE_BEGIN("fetch", .text = "begun on one thread");
    return unused;
}

static void *run_target(void *unused)
{
    pthread_setname_np(pthread_self(), "target");
    target_tid = setae_thread_id();
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    return unused;
}

static FRAME void mark_here(void)
{
    SETAE_MARK("here", .thread = target_tid, .stack = SETAE_HERE);
}

static void mark_intervals(void)
{
    double before = wall_ms();
    {
        SETAE_SPAN("plain span");
        SETAE_SPAN("rich span", .text = "with text", .category = "Mine", .color = "green");
        report("inside", sleep_ms(20));
    }
    report("outside", wall_ms() - before);
    uint64_t now = setae_now();
    SETAE_MARK("given times", .start = now - 7000000, .end = now - 2000000);
    SETAE_END(fetch);
}

static void mark_values(void)
{
    setae_schema *schema = setae_schema_create("Transfer");
    setae_schema_add(schema, "size", "Size", SETAE_BYTES, SETAE_BARS);
    setae_schema_add(schema, "took", NULL, SETAE_DURATION, SETAE_NO_GRAPH);
    setae_schema_add(schema, "tries", "Tries", SETAE_INTEGER, SETAE_NO_GRAPH);
    setae_schema_add(schema, "done", "Done", SETAE_PERCENTAGE, SETAE_NO_GRAPH);
    setae_schema_add(schema, "peer", "Peer", SETAE_STRING, SETAE_NO_GRAPH);
    SETAE_MARK("typed",
               .fields = SETAE_FIELDS(schema, setae_number(4096), setae_number(2500000),
                                      setae_number(3), setae_number(0.25), setae_string("north")));
    uint64_t flow = setae_new_id();
    SETAE_MARK("flow begins", .flow = flow);
    SETAE_MARK("flow ends", .ends_flow = flow);
    for (int i = 0; i < 5; i++) {
        setae_counter_add("sent", SETAE_BYTES, 100);
        setae_gauge_set("depth", SETAE_INTEGER, 10 - i);
        sleep_ms(2);
    }

    static char text[5000];
    memset(text, 'x', sizeof text - 1);
    SETAE_MARK(text, .text = text);
    for (int i = 0; i < 255; i++)
        text[i] = (char)(i + 1);
    SETAE_MARK("any bytes", .text = text);
}

static void exchange_message(void)
{
    setae_schema *schema = setae_schema_create("Packet");
    setae_schema_add(schema, "size", NULL, SETAE_BYTES, SETAE_NO_GRAPH);
    SETAE_SEND("ping", .text = "hello", .stack = SETAE_HERE,
               .fields = SETAE_FIELDS(schema, setae_number(64)), .id = 7);
    pid_t child = fork();
    if (child == 0) {
        setae_set_process_name("helper");
        setae_set_process_type("utility");
        SETAE_RECEIVE("ping", .id = 7);
        _exit(0);
    }
    report("child", child);
    wait_for(child);
}

int main(void)
{
    report("pid", getpid());
    SETAE_MARK("instant");
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_t target = start_thread(run_target, NULL);
    pthread_barrier_wait(&barrier);
    report("target", target_tid);
    join_thread(start_thread(run_origin, NULL));
    for (int i = 0; i < 2; i++)
        SETAE_MARK("job", .text = "resize", .thread = target_tid, .stack = origin);
    setae_stack_free(origin);
    mark_here();
    mark_intervals();
    mark_values();
    pthread_barrier_wait(&barrier);
    join_thread(target);
    exchange_message();
    return 0;
}
