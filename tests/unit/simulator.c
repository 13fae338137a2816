#include "simulator.h"

#include "commands/recorder/pipeline.h"
#include "read/history_decoder/description.h"
#include "read/profile_builder/replay.h"
#include "record/poller/peeks.h"
#include "record/poller/whereabouts.h"

#define ORIGIN SECOND
#define MOMENT (20 * MICROSECOND)
#define TICK (4 * MILLISECOND)
#define PERF_PERIOD (1020 * MICROSECOND)
#define SETTLE_PERIOD (250 * MILLISECOND)
#define QUOTA_PERIOD (100 * MILLISECOND)
#define PICK_PERIOD (4 * MILLISECOND)
#define MOST_CPUS 4
#define TIMER_SLACK (60 * MICROSECOND)
#define STACK_BOTTOM 0x7000

const char *const function_names[FUNCTION_COUNT] = {"first", "second", "third"};

struct task {
    int32_t tid; /* 0 for a rival */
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
    uint64_t sampled_at, slept_at;
    struct call {
        uint64_t start, due_at, run_time, sleeps; /* `start` is 0 outside a call */
    } call;
    int64_t until_pick;
    bool was_long[MOST_STEPS]; /* the step's last call, so that the next one is measured */
    bool has_byte;
    struct peeks peeks;
    struct whereabouts *whereabouts;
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

static struct stack *stack_in(const struct machine *machine, unsigned function)
{
    struct stack *stack = stack_create(1, 0);
    stack->depth = 0;
    stack_push(stack, frame_of_script(machine->functions[function], 0));
    return stack;
}

static void tell(struct machine *machine, const struct task *task, struct event event)
{
    if ((task && !task->tid) ||
        (event.origin == ORIGIN_PERF && (!machine->world->has_perf || machine->away_since)))
        return;
    event.time = machine->now;
    event.pid = event.tid = task ? task->tid : 0;
    if (event.type == EVENT_SAMPLE || event.type == EVENT_WAIT || event.type == EVENT_CALL) {
        event.stack = stack_in(machine, task->step->function);
        event.stack->in_waiting_hook = machine->world->has_hooks && task->call.start;
    }
    pipeline_advance(machine->pipeline, machine->now);
    pipeline_accept(machine->pipeline, &event);
    stack_unref(event.stack);
}

static struct event_accounting own_totals(struct task *task)
{
    task->totals.run_time = task->run_time;
    return (struct event_accounting){task->run_time, ACCOUNTING_UNKNOWN, task->totals.sleeps,
                                     RUN_STATE_ON_CPU, -1};
}

static void tell_own_totals(struct machine *machine, struct task *task)
{
    tell(machine, task,
         (struct event){EVENT_ACCOUNTING, ORIGIN_RUNTIME, .accounting = own_totals(task)});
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
    task->slept_at = kind == SWITCH_OUT_TO_SLEEP ? machine->now : task->slept_at;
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
    task->since = machine->now;
    task->is_in_seen_sleep = false;
    task->is_switching = true;
}

static struct task *next_in_ring(const struct machine *machine, const struct task *task)
{
    return &machine->tasks[(task - machine->tasks + 1) % machine->world->threads];
}

static struct touch pipe_into(const struct task *task)
{
    return (struct touch){task->tid, 0, MEDIUM_PIPE, ROLE_GIVE};
}

static void begin_call(struct machine *machine, struct task *task)
{
    task->call = (struct call){machine->now, 0, task->run_time, task->totals.sleeps};
    if (machine->world->has_hooks && task->was_long[task->step - machine->world->steps])
        tell_own_totals(machine, task);
}

static void end_call(struct machine *machine, struct task *task)
{
    uint64_t length = machine->now - task->call.start;
    uint64_t running = task->run_time - task->call.run_time;
    bool *was_long = &task->was_long[task->step - machine->world->steps];
    struct event_call call = {task->call.start, task->call.due_at, .totals = own_totals(task),
                              .running = *was_long ? running : ACCOUNTING_UNKNOWN};
    *was_long = length >= MILLISECOND;
    if (!*was_long) {
        if ((task->until_pick -= (int64_t)length) > 0)
            return;
        task->until_pick += PICK_PERIOD * g_rand_double_range(machine->random, 0.5, 1.5);
        if (g_rand_double(machine->random) * length < running)
            return;
        call.weight = PICK_PERIOD;
        call.stands_for_starved = task->totals.sleeps == task->call.sleeps;
    }
    struct wait_object pipe = {OBJECT_PIPE, 0, .id = task->tid};
    struct event_wait wait = {.ending = call.due_at ? ENDED_BY_TIMEOUT : ENDED_BY_OBJECT,
                              .system_call = "read",
                              .objects = &pipe,
                              .call = &call};
    if (task->step->kind == RECEIVE) {
        call.cause = pipe_into(task);
        wait.object_count = 1;
    }
    tell(machine, task, (struct event){EVENT_CALL, ORIGIN_RUNTIME, .wait = wait});
}

static uint64_t time_until(const struct machine *machine, const struct step *step)
{
    return step->length - (machine->now - step->phase) % step->length;
}

static void begin_step(struct machine *machine, struct task *task)
{
    const struct step *step = task->step;
    task->left = step->kind == WORK_UNTIL || step->kind == SLEEP_UNTIL
                     ? time_until(machine, step) + MOMENT
                     : step->length * g_rand_double_range(machine->random, 0.5, 1.5) + MOMENT;
}

static void next_step(struct machine *machine, struct task *task)
{
    if (task->call.start && machine->world->has_hooks)
        end_call(machine, task);
    task->call.start = 0;
    task->has_byte &= task->step->kind != RECEIVE;
    if (task->repeats++ >= task->step->repeats) {
        task->repeats = 0;
        task->step = task->step[1].kind ? task->step + 1 : machine->world->steps;
    }
    begin_step(machine, task);
}

static void send_byte(struct machine *machine, unsigned cpu)
{
    struct task *task = machine->on_cpu[cpu], *reader = next_in_ring(machine, task);
    if (machine->world->has_hooks)
        tell(machine, task,
             (struct event){EVENT_TOUCH, ORIGIN_RUNTIME, .touch = pipe_into(reader)});
    struct handover handover = {to_milliseconds(machine->now - ORIGIN), task->life, reader->life};
    g_array_append_val(machine->outcome.handovers, handover);
    reader->has_byte = true;
    if (reader->state != ASLEEP || reader->step->kind != RECEIVE)
        return;
    enqueue(machine, reader);
    for (unsigned other = 0; other < machine->world->cpus; other++) {
        if (!machine->on_cpu[other])
            return;
    }
    /* Not every time, as a scheduler that is fair would not allow it. */
    if (g_rand_boolean(machine->random)) {
        g_queue_push_head(&machine->run_queue, g_queue_pop_tail(&machine->run_queue));
        switch_out(machine, cpu, SWITCH_OUT_PREEMPTED);
    }
}

static void make_call(struct machine *machine, unsigned cpu)
{
    struct task *task = machine->on_cpu[cpu];
    enum step_kind kind = task->step->kind;
    begin_call(machine, task);
    if (kind == SLEEP || kind == SLEEP_UNTIL)
        task->call.due_at = MAX(machine->now + task->left - TIMER_SLACK, machine->now);
    if (kind == SEND)
        send_byte(machine, cpu);
    else if (kind != RECEIVE || !task->has_byte)
        switch_out(machine, cpu, SWITCH_OUT_TO_SLEEP);
}

static void be_born(struct machine *machine, struct task *task)
{
    const struct world *world = machine->world;
    GArray *lives = machine->outcome.running_by_life;
    g_clear_pointer(&task->whereabouts, whereabouts_destroy);
    *task = (struct task){task->tid,
                          lives->len,
                          .step = world->steps,
                          .totals.cpu = -1,
                          .ends_at = world->lifetime ? machine->now + world->lifetime : TIME_NEVER,
                          .has_byte = task->has_byte,
                          .whereabouts = g_new0(struct whereabouts, 1)};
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
    tell_own_totals(machine, task);
    tell(machine, task, (struct event){EVENT_THREAD_END, ORIGIN_RUNTIME});
    tell(machine, task, (struct event){EVENT_THREAD_END});
    task->state = UNBORN;
    task->since = machine->now + 150 * MILLISECOND;
}

static bool is_throttled(const struct machine *machine)
{
    return machine->world->allowance && machine->used >= machine->world->allowance;
}

/* The stack's memory is one return address, which tells the function. */
static struct snapshot stack_bytes(const struct task *task, uint64_t *word)
{
    *word = 0x400001 + task->step->function;
    return (struct snapshot){.sp = STACK_BOTTOM,
                             .bytes_address = STACK_BOTTOM,
                             .bytes = (uint8_t *)word,
                             .size = sizeof *word};
}

static void show_to_poller(struct task *task)
{
    uint64_t word;
    struct snapshot bytes = stack_bytes(task, &word);
    struct event event = {EVENT_SAMPLE, .sample = {&bytes}, .stack = stack_create(2, 0)};
    event.stack->frames[0] = event.stack->frames[1] = (struct frame){task->step->function, 1};
    peeks_note_sample(&task->peeks, &event);
    whereabouts_note_sample(task->whereabouts, &event);
    stack_unref(event.stack);
}

static void sample(struct machine *machine, struct task *task, int cpu)
{
    bool is_tick = machine->now % TICK == 0;
    if (is_tick)
        task->totals.run_time = task->run_time;
    if (machine->world->has_perf && task->run_time % PERF_PERIOD == 0) {
        tell(machine, task, (struct event){EVENT_SAMPLE, .sample = {NULL, PERF_PERIOD, cpu}});
        show_to_poller(task);
    } else if (!machine->world->has_perf && is_tick) {
        struct event_sample taken = {NULL, MAX(task->run_time - task->sampled_at, TICK), cpu,
                                     .tick = TICK};
        task->sampled_at = task->run_time;
        tell(machine, task, (struct event){EVENT_SAMPLE, ORIGIN_RUNTIME, .sample = taken});
        show_to_poller(task);
    }
}

static bool must_give_way(const struct machine *machine, const struct task *task)
{
    uint64_t turn = machine->world->turn;
    bool is_over = turn ? machine->now >= task->since + turn : machine->now % TICK == MOMENT;
    return is_throttled(machine) || (is_over && machine->run_queue.length);
}

static bool awaits_call(const struct task *task)
{
    return task->step->kind != WORK && task->step->kind != WORK_UNTIL && !task->call.start;
}

static void run_cpu(struct machine *machine, unsigned cpu)
{
    if (g_rand_double(machine->random) < machine->world->stolen_share * MOMENT / (5 * MILLISECOND))
        machine->stolen_until[cpu] = machine->now + 5 * MILLISECOND;
    struct task *task = machine->on_cpu[cpu];
    if (machine->now < machine->stolen_until[cpu])
        return;
    bool is_own = task && task->tid;
    if (is_own && task->left <= MOMENT && !awaits_call(task))
        next_step(machine, task);
    if (is_own && machine->now >= task->ends_at)
        die(machine, cpu);
    else if (is_own && awaits_call(task))
        make_call(machine, cpu);
    else if (task && must_give_way(machine, task))
        switch_out(machine, cpu, SWITCH_OUT_PREEMPTED);
    if (!machine->on_cpu[cpu] && machine->run_queue.length && !is_throttled(machine))
        switch_in(machine, cpu);
}

static enum activity spend_moment(struct machine *machine, struct task *task)
{
    if (task->state == RUNNABLE && task->step->kind == WORK_UNTIL)
        task->left = excess(task->left, MOMENT);
    if (task->state == RUNNABLE)
        return is_throttled(machine) ? ACTIVITY_THROTTLED : ACTIVITY_STARVED;
    if (task->state == ASLEEP) {
        if (task->step->kind != RECEIVE && (task->left = excess(task->left, MOMENT)) <= MOMENT)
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

/* What record/poller/runner.c does. */
static void read_stack(struct machine *machine, struct task *task)
{
    uint64_t word, address;
    struct snapshot bytes = stack_bytes(task, &word);
    if (machine->world->has_perf || machine->now < task->slept_at + SETTLE_PERIOD / 2)
        task->peeks = (struct peeks){0};
    struct event step = {EVENT_IN_STEP, ORIGIN_PROC};
    step.in_step = peeks_judge(&task->peeks, &bytes, task->state == ON_CPU);
    tell(machine, task, step);
    struct stack *like = task->state == RUNNABLE && whereabouts_wanted(task->whereabouts, &address)
                             ? whereabouts_judge(task->whereabouts, &bytes)
                             : NULL;
    if (like)
        tell(machine, task,
             (struct event){EVENT_PREEMPTED_IN, ORIGIN_PROC,
                            .stack = stack_in(machine, like->frames[0].address)});
}

static void look(struct machine *machine, struct task *task)
{
    struct event_accounting totals = task->totals;
    totals.state = task->state == ASLEEP ? RUN_STATE_ASLEEP : RUN_STATE_RUNNABLE;
    tell(machine, task, (struct event){EVENT_ACCOUNTING, ORIGIN_PROC, .accounting = totals});
    if (task->state == ASLEEP && !task->is_in_seen_sleep)
        tell(machine, task,
             (struct event){EVENT_WAIT, ORIGIN_PROC, .wait = {.system_call = "read"}});
    read_stack(machine, task);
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
        machine->now + POLL_PERIOD * g_rand_double_range(machine->random, 0.7, 1.3);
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
    g_autoptr(GPtrArray) stream = history_take_chunks(&pipeline->history);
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
    g_autofree struct task *tasks = g_new0(struct task, world->threads + world->rivals);
    struct pipeline_options options = {
        {MILLISECOND, world->has_perf, false, !world->has_perf, .timer_period = TICK},
        .buffer_size = 256 << 20,
        .observer = {ignore}};
    struct machine machine = {world,
                              random,
                              {.running_by_life = g_array_new(false, true, sizeof(double)),
                               .handovers = array_of(struct handover)},
                              pipeline_create(&options, ORIGIN),
                              .now = ORIGIN,
                              .tasks = tasks};
    for (unsigned i = 0; i < FUNCTION_COUNT; i++)
        machine.functions[i] =
            script_function_create(LANGUAGE_PYTHON, function_names[i], "world.py", i + 1);
    for (unsigned i = 0; i < world->threads; i++)
        tasks[i] = (struct task){100 + (int)i,
                                 .since = ORIGIN + g_rand_int_range(random, 0, 20 * MILLISECOND)};
    for (unsigned i = 0; i < world->rivals; i++)
        enqueue(&machine, &tasks[world->threads + i]);
    tasks[0].has_byte = true;

    while (machine.now < ORIGIN + world->duration)
        run_moment(&machine);
    poll_round(&machine);
    pipeline_finish(machine.pipeline, machine.now);
    machine.outcome.profile = replay(machine.pipeline, world->cpus);

    pipeline_destroy(machine.pipeline);
    g_queue_clear(&machine.run_queue);
    for (unsigned i = 0; i < world->threads; i++)
        whereabouts_destroy(tasks[i].whereabouts);
    for (unsigned i = 0; i < FUNCTION_COUNT; i++)
        script_function_unref(machine.functions[i]);
    return machine.outcome;
}

void outcome_clear(struct outcome *outcome)
{
    profile_destroy(outcome->profile);
    g_array_unref(outcome->running_by_life);
    g_array_unref(outcome->handovers);
}
