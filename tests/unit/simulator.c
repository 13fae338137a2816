#include "simulator.h"

#include "commands/recorder/pipeline.h"
#include "read/history_decoder/description.h"
#include "read/profile_builder/replay.h"

#define ORIGIN SECOND
#define MOMENT (20 * MICROSECOND)
#define TICK (4 * MILLISECOND)
#define PERF_PERIOD (1020 * MICROSECOND)
#define LOOK_PERIOD (10 * MILLISECOND)
#define SETTLE_PERIOD (250 * MILLISECOND)
#define QUOTA_PERIOD (100 * MILLISECOND)
#define PICK_PERIOD (4 * MILLISECOND)
#define MOST_CPUS 4

const char *const function_names[FUNCTION_COUNT] = {"first", "second", "third"};

struct task {
    int32_t tid;
    unsigned life;
    enum {
        UNBORN,
        RUNNABLE,
        ON_CPU,
        ASLEEP
    } state;
    uint64_t since; /* in that state; or when it is to be born */
    uint64_t ends_at;
    const struct step *step;
    unsigned repeats;
    uint64_t left;     /* of the step */
    uint64_t run_time; /* which the totals lag behind */
    struct event_accounting totals;
    uint64_t sampled_at, call_start, call_delay;
    int64_t until_pick;
    bool is_in_seen_sleep;
    bool is_switching; /* which counts as running, but comes before the record of the switch */
};

struct machine {
    const struct world *world;
    GRand *random;
    struct outcome outcome;
    struct pipeline *pipeline;
    struct script_function *functions[FUNCTION_COUNT];
    uint64_t now;

    struct task *tasks, *on_cpu[MOST_CPUS];
    GQueue run_queue;
    uint64_t stolen_until[MOST_CPUS];
    uint64_t used, throttled_for, last_throttling, unreported_throttling;

    uint64_t next_look, looked_at, next_settle, away_since;
};

static bool is_away(const struct machine *machine)
{
    return (machine->now + SECOND / 2) % SECOND < machine->world->absence;
}

static void tell(struct machine *machine, const struct task *task, struct event event)
{
    if (event.origin == ORIGIN_PERF && (!machine->world->has_perf || machine->away_since))
        return;
    event.time = machine->now;
    event.pid = event.tid = task ? task->tid : 0;
    if (event.type == EVENT_SAMPLE || event.type == EVENT_WAIT || event.type == EVENT_CALL) {
        event.stack = stack_create(1, 0);
        event.stack->depth = 0;
        stack_push(event.stack, frame_of_script(machine->functions[task->step->function], 0));
        event.stack->in_waiting_hook = machine->world->has_hooks && task->step->sleeps;
    }
    pipeline_advance(machine->pipeline, machine->now);
    pipeline_accept(machine->pipeline, &event);
    stack_unref(event.stack);
}

static struct event_accounting own_totals(struct task *task)
{
    task->totals.run_time = task->run_time;
    task->totals.state = RUN_STATE_ON_CPU;
    return task->totals;
}

static void enqueue(struct machine *machine, struct task *task)
{
    task->state = RUNNABLE;
    task->since = machine->now;
    g_queue_push_tail(&machine->run_queue, task);
}

static void switch_out(struct machine *machine, unsigned cpu, enum switch_kind kind)
{
    struct task *task = g_steal_pointer(&machine->on_cpu[cpu]);
    task->totals.run_time = task->run_time;
    task->totals.sleeps += kind == SWITCH_OUT_TO_SLEEP;
    task->state = ASLEEP;
    tell(machine, task, (struct event){EVENT_SWITCH, .context_switch = {kind, (int)cpu}});
    if (kind == SWITCH_OUT_PREEMPTED)
        enqueue(machine, task);
}

static void switch_in(struct machine *machine, unsigned cpu)
{
    struct task *task = machine->on_cpu[cpu] = g_queue_pop_head(&machine->run_queue);
    task->totals.run_delay += machine->now - task->since;
    task->state = ON_CPU;
    task->is_in_seen_sleep = false;
    task->is_switching = true;
}

static void end_call(struct machine *machine, struct task *task)
{
    uint64_t length = machine->now - task->call_start;
    struct event_call call = {task->call_start, .totals = own_totals(task),
                              .delay = task->totals.run_delay - task->call_delay,
                              .running = ACCOUNTING_UNKNOWN};
    if (length < MILLISECOND) {
        if ((task->until_pick -= (int64_t)length) > 0)
            return;
        task->until_pick += PICK_PERIOD * g_rand_double_range(machine->random, 0.5, 1.5);
        call.weight = PICK_PERIOD;
        call.stands_for_starved = g_rand_double(machine->random) * length < call.delay;
    }
    tell(machine, task,
         (struct event){
             EVENT_CALL, ORIGIN_RUNTIME,
             .wait = {.ending = ENDED_BY_TIMEOUT, .system_call = "sleep", .call = &call}});
}

static void begin_step(struct machine *machine, struct task *task)
{
    task->left = task->step->length * g_rand_double_range(machine->random, 0.5, 1.5) + MOMENT;
}

static void next_step(struct machine *machine, struct task *task)
{
    if (task->step->sleeps && machine->world->has_hooks)
        end_call(machine, task);
    if (task->repeats++ >= task->step->repeats) {
        task->repeats = 0;
        task->step = task->step[1].length ? task->step + 1 : machine->world->steps;
    }
    begin_step(machine, task);
}

static void fall_asleep(struct machine *machine, unsigned cpu)
{
    struct task *task = machine->on_cpu[cpu];
    task->call_start = machine->now;
    task->call_delay = task->totals.run_delay;
    if (machine->world->has_hooks && task->step->length >= MILLISECOND / 2)
        tell(machine, task,
             (struct event){EVENT_ACCOUNTING, ORIGIN_RUNTIME, .accounting = own_totals(task)});
    switch_out(machine, cpu, SWITCH_OUT_TO_SLEEP);
}

static void be_born(struct machine *machine, struct task *task)
{
    const struct world *world = machine->world;
    GArray *lives = machine->outcome.running_by_life;
    *task = (struct task){task->tid, lives->len, .step = world->steps, .totals.cpu = -1,
                          .ends_at = world->lifetime ? machine->now + world->lifetime : TIME_NEVER};
    g_array_set_size(lives, lives->len + 1);
    g_autofree char *name = g_strdup_printf("%u", task->life);
    tell(machine, task, (struct event){EVENT_THREAD_START, .start.name = name});
    tell(machine, task, (struct event){EVENT_THREAD_START, ORIGIN_RUNTIME, .start.name = name});
    tell(machine, task, (struct event){EVENT_SAMPLER, ORIGIN_RUNTIME});
    if (world->allowance)
        tell(machine, task,
             (struct event){EVENT_QUOTA, ORIGIN_PROC, .quota = {world->allowance, QUOTA_PERIOD}});
    begin_step(machine, task);
    enqueue(machine, task);
}

static void die(struct machine *machine, unsigned cpu)
{
    struct task *task = g_steal_pointer(&machine->on_cpu[cpu]);
    tell(machine, task,
         (struct event){EVENT_ACCOUNTING, ORIGIN_RUNTIME, .accounting = own_totals(task)});
    tell(machine, task, (struct event){EVENT_THREAD_END, ORIGIN_RUNTIME});
    tell(machine, task, (struct event){EVENT_THREAD_END});
    task->state = UNBORN;
    task->since = machine->now + 150 * MILLISECOND;
}

static bool is_throttled(const struct machine *machine)
{
    return machine->world->allowance && machine->used >= machine->world->allowance;
}

static void sample(struct machine *machine, struct task *task, int cpu)
{
    bool is_tick = machine->now % TICK == 0;
    if (is_tick)
        task->totals.run_time = task->run_time;
    if (machine->world->has_perf && task->run_time % PERF_PERIOD == 0) {
        tell(machine, task, (struct event){EVENT_SAMPLE, .sample = {NULL, PERF_PERIOD, cpu}});
    } else if (!machine->world->has_perf && is_tick) {
        struct event_sample taken = {NULL, MAX(task->run_time - task->sampled_at, TICK), cpu,
                                     .tick = TICK};
        task->sampled_at = task->run_time;
        tell(machine, task, (struct event){EVENT_SAMPLE, ORIGIN_RUNTIME, .sample = taken});
    }
}

static void run_cpu(struct machine *machine, unsigned cpu)
{
    if (g_rand_double(machine->random) < machine->world->stolen_share * MOMENT / (5 * MILLISECOND))
        machine->stolen_until[cpu] = machine->now + 5 * MILLISECOND;
    struct task *task = machine->on_cpu[cpu];
    if (machine->now < machine->stolen_until[cpu])
        return;
    if (task && task->left <= MOMENT)
        next_step(machine, task);
    if (task && machine->now >= task->ends_at)
        die(machine, cpu);
    else if (task && task->step->sleeps)
        fall_asleep(machine, cpu);
    else if (task && (is_throttled(machine) ||
                      (machine->now % TICK == MOMENT && machine->run_queue.length)))
        switch_out(machine, cpu, SWITCH_OUT_PREEMPTED);
    if (!machine->on_cpu[cpu] && machine->run_queue.length && !is_throttled(machine))
        switch_in(machine, cpu);
}

static enum activity spend_moment(struct machine *machine, struct task *task)
{
    if (task->state == RUNNABLE)
        return is_throttled(machine) ? ACTIVITY_THROTTLED : ACTIVITY_STARVED;
    if (task->state == ASLEEP) {
        if ((task->left = excess(task->left, MOMENT)) <= MOMENT)
            enqueue(machine, task);
        return ACTIVITY_BLOCKED;
    }
    int cpu = 0;
    while (machine->on_cpu[cpu] != task)
        cpu++;
    if (machine->now <= machine->stolen_until[cpu])
        return ACTIVITY_STARVED;
    if (task->is_switching)
        tell(machine, task, (struct event){EVENT_SWITCH, .context_switch = {SWITCH_IN, cpu}});
    task->is_switching = false;
    task->left = excess(task->left, MOMENT);
    task->run_time += MOMENT;
    machine->used += MOMENT;
    g_array_index(machine->outcome.running_by_life, double, task->life) +=
        (double)MOMENT / MILLISECOND;
    sample(machine, task, cpu);
    return ACTIVITY_RUNNING;
}

static void look(struct machine *machine, struct task *task)
{
    struct event_accounting totals = task->totals;
    totals.state = task->state == ASLEEP ? RUN_STATE_ASLEEP : RUN_STATE_RUNNABLE;
    tell(machine, task, (struct event){EVENT_ACCOUNTING, ORIGIN_PROC, .accounting = totals});
    if (task->state == ASLEEP && !task->is_in_seen_sleep)
        tell(machine, task,
             (struct event){EVENT_WAIT, ORIGIN_PROC,
                            .wait = {.system_call = "sleep", .period = LOOK_PERIOD}});
    task->is_in_seen_sleep = task->state == ASLEEP;
}

static void poll_round(struct machine *machine)
{
    struct event_throttle throttle = {machine->unreported_throttling, machine->looked_at};
    /* The recorder's CPU may be released before the program's, whose time is only then counted. */
    if (machine->now % QUOTA_PERIOD < MILLISECOND && g_rand_boolean(machine->random))
        throttle.duration -= MIN(throttle.duration, machine->last_throttling);
    machine->unreported_throttling -= throttle.duration;
    for (struct task *task = machine->tasks; task < machine->tasks + machine->world->threads;
         task++) {
        if (task->state != UNBORN && throttle.duration)
            tell(machine, task, (struct event){EVENT_THROTTLE, ORIGIN_PROC, .throttle = throttle});
        if (task->state != UNBORN)
            look(machine, task);
    }
    machine->looked_at = machine->now;
    machine->next_look =
        machine->now + LOOK_PERIOD * g_rand_double_range(machine->random, 0.7, 1.3);
}

static void run_recorder(struct machine *machine)
{
    if (is_away(machine) && !machine->away_since &&
        machine->now > machine->looked_at + machine->world->ring_span) {
        tell(machine, NULL, (struct event){EVENT_SWITCHES_BREAK});
        machine->away_since = machine->now;
    }
    if (is_away(machine) || is_throttled(machine))
        return;
    if (machine->away_since) {
        struct event_lost lost = {LOSS_KERNEL_RECORDS, 100, machine->away_since};
        machine->away_since = 0;
        tell(machine, NULL, (struct event){EVENT_LOST, .lost = lost});
        tell(machine, NULL, (struct event){EVENT_SWITCHES_WHOLE});
    }
    /* A moment after the round, unless the recorder is held up between the two. */
    if (machine->looked_at >= machine->next_settle) {
        pipeline_settle(machine->pipeline, machine->looked_at);
        machine->next_settle = machine->looked_at + SETTLE_PERIOD;
    }
    if (machine->now >= machine->next_look)
        poll_round(machine);
}

static void run_moment(struct machine *machine)
{
    const struct world *world = machine->world;
    machine->throttled_for += is_throttled(machine) ? MOMENT : 0;
    machine->now += MOMENT;
    for (struct task *task = machine->tasks; task < machine->tasks + world->threads; task++) {
        if (task->state != UNBORN)
            machine->outcome.ms[task->step->function][spend_moment(machine, task)] +=
                (double)MOMENT / MILLISECOND;
        else if (machine->now >= task->since)
            be_born(machine, task);
    }
    if (machine->now % QUOTA_PERIOD == 0) {
        machine->unreported_throttling += machine->last_throttling = machine->throttled_for;
        machine->used = machine->throttled_for = 0;
    }
    for (unsigned cpu = 0; cpu < world->cpus; cpu++)
        run_cpu(machine, cpu);
    run_recorder(machine);
}

static struct profile *replay(struct pipeline *pipeline, unsigned cpus)
{
    g_autoptr(GKeyFile) description = g_key_file_new();
    g_key_file_set_uint64(description, DESCRIPTION_GROUP, KEY_ORIGIN, ORIGIN);
    g_key_file_set_uint64(description, DESCRIPTION_GROUP, KEY_LOGICAL_CPUS, cpus);
    g_autoptr(GPtrArray) stream = history_take_chunks(pipeline_history(pipeline));
    g_autoptr(GError) error = NULL;
    struct profile *profile =
        replay_history(&(struct replay_input){stream, 0, description}, &error);
    g_assert_no_error(error);
    return profile;
}

static void ignore(G_GNUC_UNUSED void *context, G_GNUC_UNUSED const struct event *event)
{
}

struct outcome simulate(const struct world *world)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(world->seed);
    g_autofree struct task *tasks = g_new0(struct task, world->threads);
    struct pipeline_options options = {{MILLISECOND, world->has_perf, false, !world->has_perf},
                                       .buffer_size = 256 << 20,
                                       .observer = {ignore}};
    struct machine machine = {world,
                              random,
                              {.running_by_life = g_array_new(false, true, sizeof(double))},
                              pipeline_create(&options, ORIGIN),
                              .now = ORIGIN,
                              .tasks = tasks};
    for (unsigned i = 0; i < FUNCTION_COUNT; i++)
        machine.functions[i] =
            script_function_create(LANGUAGE_PYTHON, function_names[i], "world.py", i + 1);
    for (unsigned i = 0; i < world->threads; i++)
        tasks[i] = (struct task){100 + (int)i,
                                 .since = ORIGIN + g_rand_int_range(random, 0, 20 * MILLISECOND)};

    while (machine.now < ORIGIN + world->duration)
        run_moment(&machine);
    poll_round(&machine);
    pipeline_finish(machine.pipeline, machine.now);
    machine.outcome.profile = replay(machine.pipeline, world->cpus);

    pipeline_destroy(machine.pipeline);
    g_queue_clear(&machine.run_queue);
    for (unsigned i = 0; i < FUNCTION_COUNT; i++)
        script_function_unref(machine.functions[i]);
    return machine.outcome;
}

void outcome_clear(struct outcome *outcome)
{
    profile_destroy(outcome->profile);
    g_array_unref(outcome->running_by_life);
}
