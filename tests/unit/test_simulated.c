/* The ledger and the findings against the simulator's truth. */
#include <math.h>
#include <stdlib.h>

#include "common/base/clock.h"
#include "read/profile/findings.h"
#include "read/profile/wakes.h"
#include "simulator.h"

#define US MICROSECOND
#define MS MILLISECOND

struct scenario {
    const char *name;
    struct world world;
    const char *finding; /* the only kind that it must give, or NULL for none */
    bool loses_stacks;
    bool is_in_step; /* with the tick, so that the timer cannot tell where its running time goes */
};

/* clang-format off */
#define BURSTS {{0, WORK, 2 * MS}, {1, WORK, 2 * MS}, {2, WORK, 2 * MS}, {0, SLEEP, 21 * MS}}
#define SLEEPS {{0, SLEEP, 60 * US, 40}, {1, SLEEP, 4 * MS}, {2, WORK, 200 * US}}
#define REQUESTS {{0, WORK, 3 * MS}, {1, SLEEP, 300 * US, 5}, {2, SLEEP, 15 * MS}}
#define SYNCS {{0, READ_DISK, 2 * MS}, {1, SLEEP, 500 * US}, {2, WORK, 300 * US}}
#define NAPS {{0, WORK, 60 * US}, {1, SLEEP, 1100 * US}}
#define PING_PONG {{0, WORK, 30 * US}, {1, SLEEP, 50 * US}}
#define BUSY {{0, WORK, 3 * MS}, {1, WORK, 7 * MS}}
#define RPC {{0, RECEIVE}, {1, WORK, 400 * US}, {2, SEND}}
#define BATON {{0, RECEIVE}, {1, WORK, 10 * MS}, {2, SEND}, {2, WORK, MS}}
#define LOOP {{0, WORK_UNTIL, MS, .phase = 400 * US}, {1, WORK_UNTIL, MS, .phase = 100 * US}}
#define FRAMES {{0, WORK, 1500 * US}, {1, WORK, 1500 * US}, {2, SLEEP_UNTIL, 20 * MS, .phase = 3500 * US}}
#define UNSEEN {{0, WORK, MS}, {1, WORK, MS}, {2, SLEEP_UNTIL, 12 * MS, .phase = 500 * US}}

static const struct scenario scenarios[] = {
    {"bursts", {.cpus = 2, .threads = 2, .steps = BURSTS}},
    {"short-and-long-sleeps", {.cpus = 2, .threads = 2, .steps = SLEEPS}},
    {"requests", {.cpus = 4, .threads = 4, .steps = REQUESTS}},
    {"naps", {.cpus = 2, .threads = 2, .steps = NAPS}},
    {"rpc", {.cpus = 2, .threads = 2, .steps = RPC}},
    {"rpc-on-one-cpu", {.cpus = 1, .threads = 2, .steps = RPC}},
    {"baton", {.cpus = 3, .threads = 3, .steps = BATON}},
    {"loop", {.cpus = 1, .threads = 1, .steps = LOOP}, .is_in_step = true},
    {"frames", {.cpus = 1, .threads = 1, .steps = FRAMES}, .is_in_step = true},
    {"unseen", {.cpus = 1, .threads = 1, .steps = UNSEEN}, .is_in_step = true},
    {"crowd", {.cpus = 2, .threads = 40, .steps = REQUESTS}, "starved"},
    {"busy/bursts", {.cpus = 2, .threads = 2, .rivals = 4, .turn = 2900 * US, .steps = BURSTS}, "starved"},
    {"busy/requests", {.cpus = 2, .threads = 2, .rivals = 4, .turn = 2900 * US, .steps = REQUESTS}, "starved"},
    {"busy/syncs", {.cpus = 2, .threads = 2, .rivals = 2, .turn = 2900 * US, .steps = SYNCS}, "starved"},
    {"busy/rpc", {.cpus = 2, .threads = 2, .rivals = 3, .turn = 2900 * US, .steps = RPC}, "starved"},
    {"busy/baton", {.cpus = 2, .threads = 3, .rivals = 4, .turn = 2900 * US, .steps = BATON}, "starved"},
    {"busy/loop", {.cpus = 1, .threads = 1, .rivals = 2, .turn = 2900 * US, .steps = LOOP}, "starved", .is_in_step = true},
    {"steal", {.cpus = 2, .threads = 2, .steps = BUSY, .stolen_share = 0.1}},
    {"shared-quota", {.cpus = 1, .threads = 1, .steps = BUSY, .allowance = 5 * MS}, "throttled"},
    {"overrun", {.cpus = 2, .threads = 2, .steps = BUSY, .absence = 300 * MS}, "profiler-late", true},
    {"overrun-in-bursts", {.cpus = 2, .threads = 2, .steps = BURSTS, .absence = 300 * MS}, "profiler-late", true},
    {"overrun-at-last", {.cpus = 2, .threads = 2, .steps = PING_PONG, .ring_span = 580 * MS,
                         .absence = 600 * MS}, "profiler-late", true},
    {"reused-ids", {.cpus = 3, .threads = 3, .steps = REQUESTS, .lifetime = 400 * MS}},
};
/* clang-format on */

struct seen {
    double ms[FUNCTION_COUNT + 1][STATE_COUNT]; /* the last is without a stack */
    double estimated[FUNCTION_COUNT + 1][STATE_COUNT];
};

static unsigned life_of(const struct profile_thread *thread)
{
    return strtol(thread->name, NULL, 10);
}

static unsigned function_of(const struct profile *profile, uint32_t stack)
{
    while (profile_stack_at(profile, stack)->parent != PROFILE_NONE)
        stack = profile_stack_at(profile, stack)->parent;
    const char *name =
        profile_function_at(profile, profile_leaf_frame(profile, stack)->function)->name;
    unsigned function = 0;
    while (function < FUNCTION_COUNT && !g_str_equal(name, function_names[function]))
        function++;
    return function;
}

static struct seen read_threads(const struct outcome *outcome)
{
    const struct profile *profile = outcome->profile;
    struct seen seen = {0};
    g_assert_cmpuint(profile->threads->len, ==, outcome->running_by_life->len);
    FOR_EACH(const struct profile_thread, thread, profile->threads) {
        double running = 0;
        FOR_EACH(const struct profile_sample, sample, thread->samples) {
            enum thread_state state = profile_stack_state(profile, sample->stack);
            seen.ms[function_of(profile, sample->stack)][state] += sample->weight;
            seen.estimated[function_of(profile, sample->stack)][state] +=
                profile_stack_is_estimated(profile, sample->stack) ? sample->weight : 0;
            running += state == STATE_RUNNING ? sample->weight : 0;
        }
        double truth = g_array_index(outcome->running_by_life, double, life_of(thread));
        g_assert_cmpfloat_with_epsilon(running, truth, 0.03 * truth + 8);
    }
    return seen;
}

/* What one observation of a state stands for. */
static double period_of(const struct world *world, enum thread_state state)
{
    return state == STATE_THROTTLED ? 95
           : state == STATE_RUNNING ? (world->has_perf ? 1 : 4)
                                    : (world->has_hooks ? 4 : 10);
}

/*
 * Each function is within 3% of the state's total, plus three standard deviations of sampling. Time
 * without a stack excuses a shortfall, but is capped. A fifth of the estimates may be wrong, or
 * all where the timer is in step or hooks are lacking, but a function's surplus must be marked as
 * an estimate.
 */
static void check_times(const struct scenario *scenario, const struct world *world,
                        const struct outcome *outcome)
{
    struct seen seen = read_threads(outcome);
    bool is_blind = scenario->is_in_step && !world->has_perf;
    double life = 0, unknown = seen.ms[FUNCTION_COUNT][STATE_UNKNOWN];
    double slack = 0.002 * world->duration / MILLISECOND; /* for a state that it is hardly in */
    for (int state = STATE_RUNNING; state <= STATE_THROTTLED; state++) {
        double total = 0, seen_total = seen.ms[FUNCTION_COUNT][state], marked = seen_total;
        double estimated = 0;
        for (int function = 0; function < FUNCTION_COUNT; function++) {
            total += outcome->ms[function][state];
            seen_total += seen.ms[function][state];
            estimated += seen.estimated[function][state];
        }
        g_test_message("state %d: %.0f of %.0f ms, %.0f marked, %.0f estimated", state, seen_total,
                       total, marked, estimated);
        g_assert_cmpfloat(fabs(seen_total - total), <=, 0.02 * total + slack);
        for (int function = 0; function < FUNCTION_COUNT; function++) {
            double truth = outcome->ms[function][state], ms = seen.ms[function][state];
            double one = period_of(world, state), others = 1 - truth / (total + 1);
            double allowed = 0.03 * total + slack + 3 * sqrt(one * fmax(truth * others, one));
            g_test_message("  %s: %.0f of %.0f", function_names[function], ms, truth);
            double excused = (is_blind || !world->has_hooks ? 1 : 0.2) * estimated;
            g_assert_cmpfloat(ms - MIN(excused, seen.estimated[function][state]), <=,
                              truth + allowed);
            g_assert_cmpfloat(ms + marked + excused, >=, truth - allowed);
        }
        if (state == STATE_BLOCKED || (state == STATE_RUNNING && world->has_perf))
            g_assert_cmpfloat(estimated, ==, 0);
        if (state == STATE_THROTTLED) /* nobody sees where, since the recorder is held up too */
            g_assert_cmpfloat(estimated, >=, 0.5 * total);
        if (state == STATE_RUNNING && !scenario->is_in_step &&
            world->threads + world->rivals <= world->cpus && !world->allowance)
            g_assert_cmpfloat(estimated, <=, 0.1 * total);
        life += total;
        unknown += is_blind && state == STATE_RUNNING ? 0 : marked;
    }
    if (world->has_hooks && !scenario->loses_stacks)
        g_assert_cmpfloat(unknown, <, 0.05 * life);
}

static const struct handover *handover_before(const struct outcome *outcome, double ms)
{
    const struct handover *found = NULL;
    FOR_EACH(const struct handover, handover, outcome->handovers)
        found = handover->ms <= ms + ROUNDING_MS ? handover : found;
    return found;
}

/* Every long wait for the byte names its sender, and the path is wherever the byte was. */
static void check_wakes(const struct outcome *outcome)
{
    const struct profile *profile = outcome->profile;
    unsigned edges = 0;
    double on_path = 0;
    FOR_EACH(const struct profile_thread, thread, profile->threads) {
        FOR_EACH_WAKE(wake, thread) {
            if (wake->kind != WAKE_PIPE || wake->is_open || wake->is_brief ||
                !wake_has_blocked(wake))
                continue;
            const struct handover *truth = handover_before(outcome, wake->end);
            g_assert_cmpuint(truth->to, ==, life_of(thread));
            g_assert_cmpuint(wake->evidence, ==, EVIDENCE_TOUCH);
            g_assert_cmpuint(life_of(profile_thread_at(profile, wake->waker)), ==, truth->from);
            g_assert_cmpfloat_with_epsilon(wake->time, truth->ms, ROUNDING_MS);
            edges++;
        }
        if (!thread->legs)
            continue;
        FOR_EACH(const struct profile_range, leg, thread->legs) {
            const struct handover *truth = handover_before(outcome, (leg->start + leg->end) / 2);
            on_path += truth && truth->to == life_of(thread) ? leg->end - leg->start : 0;
        }
    }
    g_assert_cmpuint(edges + 2, >=, outcome->handovers->len);
    g_assert_true(on_path > 0.98 * profile->meta.end);
}

static void check_findings(const struct scenario *scenario, const struct world *world,
                           const struct profile *profile)
{
    /* Only perf events have records to lose. */
    bool expects_one = scenario->finding && (world->has_perf || !scenario->loses_stacks);
    FOR_EACH(const struct profile_finding, finding, profile->findings)
        g_assert_cmpstr(finding_kind_name(finding->kind), ==, scenario->finding);
    g_assert_cmpuint(profile->findings->len, ==, expects_one);
}

static void test_scenario(const void *data)
{
    const struct scenario *scenario = data;
    struct world world = scenario->world;
    world.duration = 10 * SECOND + 2 * MILLISECOND;
    for (world.seed = 0; world.seed < 4; world.seed++) {
        world.has_perf = world.seed & 1;
        world.has_hooks = world.seed & 2;
        /* Only the hooks tell when bursts start. */
        if (scenario->is_in_step && world.steps[2].kind && !world.has_perf && !world.has_hooks)
            continue;
        g_test_message("seed %u, perf %d, hooks %d", world.seed, world.has_perf, world.has_hooks);
        struct outcome outcome = simulate(&world);
        check_times(scenario, &world, &outcome);
        check_findings(scenario, &world, outcome.profile);
        if (world.has_hooks && g_str_has_suffix(scenario->name, "baton"))
            check_wakes(&outcome);
        outcome_clear(&outcome);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(scenarios); i++) {
        g_autofree char *path = g_strconcat("/simulated/", scenarios[i].name, NULL);
        g_test_add_data_func(path, &scenarios[i], test_scenario);
    }
    return g_test_run();
}
