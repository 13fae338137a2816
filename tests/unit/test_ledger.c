/* Feeds the ledger a simulated thread, whose every moment is known, and random events. */
#include <glib.h>

#include "common/base/clock.h"
#include "record/ledger/ledger.h"
#include "record/ledger/thresholds.h"
#include "record/tasks/tasks.h"

#define SEEDS 60
#define BIRTH SECOND
#define TID 100
#define LOOK_PERIOD (10 * MILLISECOND)
#define TICK (4 * MILLISECOND)

struct books {
    struct tasks *tasks;
    struct ledger *ledger;
    GHashTable *cursors; /* by serial: where each thread's stretches have reached */
    GHashTable *ends;
    uint64_t time_in[ACTIVITY_COUNT];
    uint64_t running_in_function[2], starved_in_function[2];
};

static void check_event(void *context, const struct event *event)
{
    struct books *books = context;
    const struct thread_info *thread = event->thread;
    if (!thread)
        return;
    void *key = GUINT_TO_POINTER(thread->serial);
    if (event->type == EVENT_THREAD) {
        if (event->change.kind == TASK_STARTED)
            g_hash_table_insert(books->cursors, key, (void *)thread->start);
        g_hash_table_insert(books->ends, key, (void *)thread->end);
    }
    if (event->type != EVENT_STRETCH && event->type != EVENT_ONGOING)
        return;
    const struct stretch *stretch = event->stretch;
    g_assert_cmpuint(stretch->start, ==, (uint64_t)g_hash_table_lookup(books->cursors, key));
    if (event->type == EVENT_ONGOING)
        return;
    g_assert_cmpuint(stretch->duration, >, 0);
    g_hash_table_insert(books->cursors, key, (void *)(stretch->start + stretch->duration));
    books->time_in[stretch->activity] += stretch->duration;
    if (stretch->activity == ACTIVITY_RUNNING && stretch->stack)
        books->running_in_function[stretch->stack->frames[0].address] += stretch->duration;
    if (stretch->activity == ACTIVITY_STARVED && stretch->stack)
        books->starved_in_function[stretch->stack->frames[0].address] += stretch->duration;
}

static struct tasks *open_books(struct books *books, bool has_perf)
{
    *books = (struct books){NULL, NULL, g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL)};
    books->ledger = ledger_create(&(struct ledger_options){MILLISECOND, has_perf, false, !has_perf},
                                  (struct event_sink){check_event, books});
    return books->tasks = tasks_create(has_perf, (struct event_sink){ledger_accept, books->ledger});
}

/* Every thread's stretches must have reached its end exactly. */
static void close_books(struct books *books, uint64_t now)
{
    tasks_accept(books->tasks, &(struct event){EVENT_FINISH, .time = now});
    ledger_destroy(books->ledger);
    tasks_destroy(books->tasks);
    GHashTableIter threads;
    g_hash_table_iter_init(&threads, books->ends);
    for (void *serial, *end; g_hash_table_iter_next(&threads, &serial, &end);)
        g_assert_cmpuint((uint64_t)g_hash_table_lookup(books->cursors, serial), ==,
                         MIN((uint64_t)end, now));
    g_hash_table_unref(books->cursors);
    g_hash_table_unref(books->ends);
}

static struct stack *stack_in(uint64_t function)
{
    struct stack *stack = stack_create(1, 0);
    stack->frames[0] = (struct frame){function, MODULE_NONE};
    return stack;
}

/* The kernel's side: it lags as the real one does. */
struct simulation {
    struct tasks *tasks;
    bool has_perf;
    uint64_t now, next_look, next_settle;
    struct event_accounting totals;
    uint64_t truth[ACTIVITY_COUNT], running_in_function[2];
};

static void tell(struct simulation *simulation, struct event event, struct stack *stack)
{
    event.origin = simulation->has_perf ? ORIGIN_PERF : ORIGIN_RUNTIME;
    event.time = simulation->now;
    event.pid = event.tid = TID;
    event.stack = stack;
    tasks_accept(simulation->tasks, &event);
    stack_unref(stack);
}

static void look(struct simulation *simulation, enum activity activity)
{
    simulation->totals.state = activity == ACTIVITY_BLOCKED ? RUN_STATE_ASLEEP : RUN_STATE_RUNNABLE;
    tell(simulation, (struct event){EVENT_ACCOUNTING, .accounting = simulation->totals}, NULL);
    if (activity == ACTIVITY_BLOCKED)
        tell(simulation, (struct event){EVENT_WAIT, .wait = {.system_call = "read"}}, stack_in(0));
    simulation->next_look += LOOK_PERIOD;
    if (simulation->now >= simulation->next_settle) {
        tell(simulation, (struct event){EVENT_SETTLE}, NULL);
        simulation->next_settle = simulation->now + 25 * LOOK_PERIOD;
    }
}

static void spend(struct simulation *simulation, enum activity activity, unsigned steps,
                  unsigned function)
{
    const uint64_t step = 100 * MICROSECOND, period = simulation->has_perf ? MILLISECOND : TICK;
    for (; steps; steps--) {
        simulation->now += step;
        simulation->truth[activity] += step;
        bool is_running = activity == ACTIVITY_RUNNING;
        simulation->running_in_function[function] += is_running ? step : 0;
        if (is_running && simulation->now % TICK == 0)
            simulation->totals.run_time = simulation->truth[ACTIVITY_RUNNING];
        if (is_running &&
            (simulation->has_perf ? simulation->truth[activity] : simulation->now) % period == 0)
            tell(simulation, (struct event){EVENT_SAMPLE, .sample = {NULL, period, 0}},
                 stack_in(function));
        if (simulation->now >= simulation->next_look)
            look(simulation, activity);
    }
}

static void switch_to(struct simulation *simulation, enum switch_kind kind)
{
    simulation->totals.run_time = simulation->truth[ACTIVITY_RUNNING];
    simulation->totals.sleeps += kind == SWITCH_OUT_TO_SLEEP;
    if (kind == SWITCH_IN)
        simulation->totals.run_delay = simulation->truth[ACTIVITY_STARVED];
    if (simulation->has_perf)
        tell(simulation, (struct event){EVENT_SWITCH, .context_switch = {kind, 0}}, NULL);
}

/* In steps: from a tenth of a millisecond up to a scale that is itself random. */
static unsigned random_length(GRand *random, int scale)
{
    return g_rand_int_range(random, 1, 2 << g_rand_int_range(random, 0, scale));
}

static void simulate(guint32 seed, bool has_perf)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    struct books books;
    struct simulation simulation = {open_books(&books, has_perf), has_perf, BIRTH,
                                    BIRTH + LOOK_PERIOD / 3};
    int scale = g_rand_int_range(random, 3, 11);
    tell(&simulation, (struct event){EVENT_THREAD_START, .start = {.name = "thread"}}, NULL);
    while (simulation.now < BIRTH + 20 * SECOND) {
        spend(&simulation, ACTIVITY_STARVED, random_length(random, scale), 0);
        switch_to(&simulation, SWITCH_IN);
        spend(&simulation, ACTIVITY_RUNNING, random_length(random, scale), 0);
        spend(&simulation, ACTIVITY_RUNNING, 2 * random_length(random, scale), 1);
        bool sleeps = g_rand_boolean(random);
        switch_to(&simulation, sleeps ? SWITCH_OUT_TO_SLEEP : SWITCH_OUT_PREEMPTED);
        spend(&simulation, ACTIVITY_BLOCKED, sleeps ? random_length(random, scale) : 0, 0);
    }
    switch_to(&simulation, SWITCH_IN);
    simulation.totals.state = RUN_STATE_ON_CPU;
    tell(&simulation, (struct event){EVENT_ACCOUNTING, .accounting = simulation.totals}, NULL);
    tell(&simulation, (struct event){EVENT_THREAD_END}, NULL);
    close_books(&books, simulation.now + SECOND);

    g_test_message("seed %u", seed);
    for (int activity = 0; activity < ACTIVITY_COUNT; activity++)
        g_assert_cmpfloat_with_epsilon(books.time_in[activity] / 1e9,
                                       simulation.truth[activity] / 1e9,
                                       0.02 * simulation.truth[activity] / 1e9 + 0.001);
    double running = simulation.truth[ACTIVITY_RUNNING];
    for (int function = 0; function < 2; function++)
        g_assert_cmpfloat_with_epsilon(books.running_in_function[function] / running,
                                       simulation.running_in_function[function] / running,
                                       has_perf ? 0.03 : 0.05);
}

static void test_states_match_the_truth(const void *has_perf)
{
    for (guint32 seed = 1; seed <= SEEDS; seed++)
        simulate(seed, has_perf);
}

/* The totals that place the sample are read only after the next settling. */
static void test_a_late_sample_just_before_settling(void)
{
    struct books books;
    struct simulation simulation = {open_books(&books, false), .now = BIRTH,
                                    .next_settle = TIME_NEVER};
    tell(&simulation, (struct event){EVENT_THREAD_START, .start = {.name = "thread"}}, NULL);
    tell(&simulation, (struct event){EVENT_SAMPLER}, NULL);
    const uint64_t length = 30 * LOOK_PERIOD + TICK;
    for (; simulation.now < BIRTH + length; simulation.now += LOOK_PERIOD) {
        simulation.totals.run_time = simulation.now - BIRTH;
        look(&simulation, ACTIVITY_RUNNING);
    }
    simulation.now = BIRTH + length;
    struct event_sample sample = {.period = length,
                                  .tick = TICK,
                                  .lateness = length - TICK,
                                  .lateness_cause = LATE_FOR_SYSTEM_CALL};
    tell(&simulation, (struct event){EVENT_SAMPLE, .sample = sample}, stack_in(1));
    tell(&simulation, (struct event){EVENT_SETTLE}, NULL);
    simulation.totals.run_time = length;
    look(&simulation, ACTIVITY_RUNNING);
    close_books(&books, simulation.now);
    g_assert_cmpuint(books.running_in_function[1], ==, length);
}

static struct event random_event(GRand *random, uint64_t now)
{
    static const enum event_type types[] = {
        EVENT_THREAD_START, EVENT_THREAD_START, EVENT_THREAD_END,     EVENT_PROCESS_END,
        EVENT_EXEC,         EVENT_SAMPLE,       EVENT_SAMPLE,         EVENT_SWITCH,
        EVENT_SWITCH,       EVENT_SWITCH,       EVENT_ACCOUNTING,     EVENT_ACCOUNTING,
        EVENT_WAIT,         EVENT_THROTTLE,     EVENT_SWITCHES_BREAK, EVENT_SWITCHES_WHOLE,
        EVENT_PREEMPTED_IN, EVENT_EXEC_ATTEMPT};
    int32_t tid = g_rand_int_range(random, 4, 12);
    struct event event = {types[g_rand_int_range(random, 0, G_N_ELEMENTS(types))],
                          g_rand_int_range(random, 0, 3),
                          now - g_rand_int_range(random, 0, MILLISECOND), tid / 4 * 4, tid};
    uint64_t amount = g_rand_double(random) * now;
    if (event.type == EVENT_THREAD_START)
        event.start = (struct event_start){4, 4, g_rand_boolean(random)};
    else if (event.type == EVENT_EXEC)
        event.text = "program";
    else if (event.type == EVENT_SAMPLE)
        event.sample = (struct event_sample){NULL, MILLISECOND, 0};
    else if (event.type == EVENT_SWITCH)
        event.context_switch.kind = g_rand_int_range(random, 0, 3);
    else if (event.type == EVENT_ACCOUNTING)
        event.accounting =
            (struct event_accounting){amount, amount % 3 ? amount / 2 : ACCOUNTING_UNKNOWN,
                                      amount % 2, g_rand_int_range(random, 0, 3)};
    else if (event.type == EVENT_WAIT)
        event.wait = (struct event_wait){g_rand_int_range(random, 0, 5), .system_call = ""};
    else if (event.type == EVENT_THROTTLE)
        event.throttle = (struct event_throttle){amount % SECOND, now - LOOK_PERIOD};
    return event;
}

static void test_any_events_tile_every_life(void)
{
    for (guint32 seed = 1; seed <= SEEDS; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        struct books books;
        struct tasks *tasks = open_books(&books, seed % 2);
        uint64_t now = BIRTH;
        g_test_message("seed %u", seed);
        for (int i = 0; i < 5000; i++) {
            now += random_length(random, 10) * 100 * MICROSECOND;
            struct event event = random_event(random, now);
            event.stack = stack_in(0);
            tasks_accept(tasks, &event);
            stack_unref(event.stack);
            if (i % 20 == 0)
                tasks_accept(tasks, &(struct event){EVENT_SETTLE, .time = now});
        }
        g_assert_cmpuint(g_hash_table_size(books.ends), >, 10);
        close_books(&books, now);
    }
}

static void test_the_runtime_completes_a_birth_that_proc_showed_first(void)
{
    struct books books;
    struct tasks *tasks = open_books(&books, false);
    const struct event events[] = {
        {EVENT_THREAD_START, ORIGIN_RUNTIME, BIRTH, 1, 1},
        {EVENT_SAMPLER, ORIGIN_RUNTIME, BIRTH, 1, 1},
        {EVENT_THREAD_START, ORIGIN_RUNTIME, BIRTH, 1, 2},
        {EVENT_THREAD_START, ORIGIN_PROC, BIRTH, 3, 3, .start = {.parent_pid = 1}},
        {EVENT_THREAD_START, ORIGIN_RUNTIME, BIRTH, 3, 3, .start = {1, 2}},
        /* In another pid namespace, only the parent process is known. */
        {EVENT_THREAD_START, ORIGIN_PROC, BIRTH, 4, 4, .start = {.parent_pid = 1}},
        {EVENT_THREAD_START, ORIGIN_RUNTIME, BIRTH, 4, 4, .start = {.parent_pid = 1}},
        /* A new title was taken for an exec. */
        {EVENT_THREAD_START, ORIGIN_PROC, BIRTH, 5, 5, .start = {.parent_pid = 1}},
        {EVENT_EXEC, ORIGIN_PROC, BIRTH + 1, 5, 5, .text = "title"},
        {EVENT_SAMPLE, ORIGIN_RUNTIME, BIRTH + 2, 5, 5},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(events); i++)
        tasks_accept(tasks, &events[i]);
    g_assert_cmpuint(tasks_thread(tasks, 3)->creator, ==, tasks_thread(tasks, 2)->serial);
    for (int32_t pid = 3; pid <= 5; pid++)
        g_assert_true(tasks_process(tasks, pid)->has_runtime);
    close_books(&books, BIRTH + SECOND);
}

/* As on a machine whose ticks never fall in the calls, since they are off while a CPU wakes. */
static void test_calls_get_their_own_running_time_and_no_more(void)
{
    const uint64_t work = 80 * MICROSECOND, waking = 20 * MICROSECOND, sleep = 1100 * MICROSECOND;
    struct books books;
    struct simulation thread = {open_books(&books, false), .now = BIRTH};
    tell(&thread, (struct event){EVENT_THREAD_START}, NULL);
    thread.totals.state = RUN_STATE_ON_CPU;
    for (uint64_t round = 0; round < 20000; round++) {
        thread.now += work;
        if (round % (TICK / work) == 0)
            tell(&thread, (struct event){EVENT_SAMPLE, .sample = {.period = TICK, .tick = TICK}},
                 stack_in(1));
        thread.totals.run_time += work + waking;
        thread.totals.sleeps++;
        struct event_call call = {thread.now, .totals = thread.totals, .running = waking};
        thread.now += sleep + waking + round % 977;
        tell(&thread, (struct event){EVENT_CALL, .wait = {.system_call = "read", .call = &call}},
             stack_in(0));
        if (round % 200 == 0)
            tell(&thread, (struct event){EVENT_SETTLE}, NULL);
    }
    close_books(&books, thread.now);
    g_assert_cmpfloat_with_epsilon((double)books.running_in_function[0] / thread.totals.run_time,
                                   (double)waking / (work + waking), 0.03);
}

static uint64_t wait_start;

static void note_wait_start(G_GNUC_UNUSED void *context, const struct event *event)
{
    if (event->type == EVENT_STRETCH && event->stretch->wait && !event->stretch->is_likeness &&
        !wait_start)
        wait_start = event->stretch->start;
}

/* A wait that began too soon would cover the thread's last deed, such as waking another. */
static void test_a_call_does_not_reach_back_to_a_guess(void)
{
    struct ledger *ledger = ledger_create(&(struct ledger_options){MILLISECOND, .has_timer = true},
                                          (struct event_sink){note_wait_start});
    struct simulation thread = {tasks_create(false, (struct event_sink){ledger_accept, ledger}),
                                .now = BIRTH};
    tell(&thread, (struct event){EVENT_THREAD_START}, NULL);
    thread.totals = (struct event_accounting){TICK, 0, 1};
    struct event_call call = {BIRTH + TICK + 50 * MICROSECOND, .running = ACCOUNTING_UNKNOWN,
                              .totals = {TICK, ACCOUNTING_UNKNOWN, 1, RUN_STATE_ON_CPU}};
    thread.now += LOOK_PERIOD;
    look(&thread, ACTIVITY_BLOCKED);
    thread.now += LOOK_PERIOD;
    tell(&thread, (struct event){EVENT_CALL, .wait = {.system_call = "read", .call = &call}},
         stack_in(0));
    tell(&thread, (struct event){EVENT_FINISH}, NULL);
    g_assert_cmpuint(wait_start, ==, call.start);
    ledger_destroy(ledger);
    tasks_destroy(thread.tasks);
}

static void switch_after(struct simulation *thread, uint64_t time, enum switch_kind kind)
{
    thread->now += time;
    tell(thread, (struct event){EVENT_SWITCH, .context_switch = {kind}}, NULL);
}

/* Perf's samples are in function 0. Returns whether a wait for a CPU goes to function 1. */
static bool blames_the_other(bool is_seen)
{
    const uint64_t wait = 12 * MILLISECOND;
    struct books books;
    struct simulation thread = {open_books(&books, true), true, BIRTH};
    struct event sample = {EVENT_SAMPLE, .sample.period = MILLISECOND};
    tell(&thread, (struct event){EVENT_THREAD_START}, NULL);
    switch_after(&thread, 0, SWITCH_IN);
    thread.now += MILLISECOND;
    tell(&thread, sample, stack_in(0));
    switch_after(&thread, MILLISECOND, SWITCH_OUT_PREEMPTED);
    if (is_seen)
        tell(&thread, (struct event){EVENT_PREEMPTED_IN}, stack_in(1));
    switch_after(&thread, wait, SWITCH_IN);
    thread.now += MILLISECOND;
    for (int i = 0; i < 20; i++, thread.now += MILLISECOND)
        tell(&thread, sample, stack_in(0));
    close_books(&books, thread.now);
    g_assert_cmpuint(books.starved_in_function[0] + books.starved_in_function[1], ==, wait);
    return books.starved_in_function[1] == wait;
}

static void test_a_preemption_goes_to_where_it_was_seen(void)
{
    g_assert_false(blames_the_other(false));
    g_assert_true(blames_the_other(true));
}

static void test_stolen_time_is_found_while_the_thread_waits(void)
{
    const uint64_t stolen = 100 * MILLISECOND;
    struct books books;
    struct simulation thread = {open_books(&books, true), true, BIRTH, .next_settle = TIME_NEVER};
    tell(&thread, (struct event){EVENT_THREAD_START}, NULL);
    switch_after(&thread, 0, SWITCH_IN);
    look(&thread, ACTIVITY_RUNNING);
    thread.totals.run_time = TICK;
    switch_after(&thread, TICK + stolen, SWITCH_OUT_PREEMPTED);
    thread.now += TICK;
    look(&thread, ACTIVITY_STARVED);
    close_books(&books, thread.now);
    g_assert_cmpuint(books.time_in[ACTIVITY_RUNNING], <=, TICK + LONGEST_SCHEDULER_TICK);
}

static void test_the_totals_give_a_preemption_its_stack_once_it_ends(void)
{
    struct books books;
    struct simulation thread = {open_books(&books, false), .now = BIRTH};
    tell(&thread, (struct event){EVENT_THREAD_START}, NULL);
    thread.now += thread.totals.run_time = TICK;
    tell(&thread, (struct event){EVENT_SAMPLE, .sample = {.period = TICK, .tick = TICK}},
         stack_in(0));
    thread.now += TICK;
    look(&thread, ACTIVITY_STARVED);
    tell(&thread, (struct event){EVENT_PREEMPTED_IN}, stack_in(1));
    thread.now += 2 * TICK;
    thread.totals.run_delay = 2 * TICK;
    thread.totals.run_time = 2 * TICK;
    look(&thread, ACTIVITY_RUNNING);
    close_books(&books, thread.now);
    g_assert_cmpuint(books.starved_in_function[1], ==, 2 * TICK);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_data_func("/ledger/states-match-the-truth/switch-records", "",
                         test_states_match_the_truth);
    g_test_add_data_func("/ledger/states-match-the-truth/polling", NULL,
                         test_states_match_the_truth);
    g_test_add_func("/ledger/any-events-tile-every-life", test_any_events_tile_every_life);
    g_test_add_func("/ledger/running-in-calls", test_calls_get_their_own_running_time_and_no_more);
    g_test_add_func("/ledger/preemption", test_a_preemption_goes_to_where_it_was_seen);
    g_test_add_func("/ledger/preemption-by-totals",
                    test_the_totals_give_a_preemption_its_stack_once_it_ends);
    g_test_add_func("/ledger/call-start", test_a_call_does_not_reach_back_to_a_guess);
    g_test_add_func("/ledger/late-birth",
                    test_the_runtime_completes_a_birth_that_proc_showed_first);
    g_test_add_func("/ledger/late-sample", test_a_late_sample_just_before_settling);
    g_test_add_func("/ledger/stolen", test_stolen_time_is_found_while_the_thread_waits);
    return g_test_run();
}
