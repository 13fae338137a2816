/* The ledger and the findings against the simulator's truth. */
#include <math.h>
#include <stdlib.h>

#include "common/base/clock.h"
#include "read/profile/findings.h"
#include "simulator.h"

#define SEEDS 4
#define US MICROSECOND

struct scenario {
    const char *name;
    struct world world;
    const char *finding; /* the only kind that it must give, or NULL for none */
    bool loses_stacks;
};

/* clang-format off */
#define BURSTS {{0, false, 2000 * US}, {1, false, 2000 * US}, {2, false, 2000 * US}, {0, true, 21000 * US}}
#define SLEEPS {{0, true, 60 * US, 40}, {1, true, 4000 * US}, {2, false, 200 * US}}
#define REQUESTS {{0, false, 3000 * US}, {1, true, 300 * US, 5}, {2, true, 15000 * US}}
#define PING_PONG {{0, false, 30 * US}, {1, true, 50 * US}}
#define BUSY {{0, false, 3000 * US}, {1, false, 7000 * US}}

static const struct scenario scenarios[] = {
    {"bursts", {.cpus = 2, .threads = 2, .steps = BURSTS}},
    {"short-and-long-sleeps", {.cpus = 2, .threads = 2, .steps = SLEEPS}},
    {"requests", {.cpus = 4, .threads = 4, .steps = REQUESTS}},
    {"crowd", {.cpus = 2, .threads = 40, .steps = REQUESTS}, "starved"},
    {"steal", {.cpus = 2, .threads = 2, .steps = BUSY, .stolen_share = 0.1}},
    {"shared-quota", {.cpus = 1, .threads = 1, .steps = BUSY, .allowance = 5000 * US}, "throttled"},
    {"overrun", {.cpus = 2, .threads = 2, .steps = BUSY, .absence = 300000 * US}, "profiler-late", true},
    {"overrun-in-bursts", {.cpus = 2, .threads = 2, .steps = BURSTS, .absence = 300000 * US}, "profiler-late", true},
    {"overrun-at-last", {.cpus = 2, .threads = 2, .steps = PING_PONG, .ring_span = 580000 * US,
                         .absence = 600000 * US}, "profiler-late", true},
    {"reused-ids", {.cpus = 3, .threads = 3, .steps = REQUESTS, .lifetime = 400000 * US}},
};
/* clang-format on */

struct seen {
    double ms[FUNCTION_COUNT + 1][STATE_COUNT]; /* the last is without a stack */
    double estimated[STATE_COUNT];
};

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
            seen.estimated[state] +=
                profile_stack_is_estimated(profile, sample->stack) ? sample->weight : 0;
            running += state == STATE_RUNNING ? sample->weight : 0;
        }
        double truth =
            g_array_index(outcome->running_by_life, double, strtol(thread->name, NULL, 10));
        g_assert_cmpfloat_with_epsilon(running, truth, 0.03 * truth + 8);
    }
    return seen;
}

/* Each function within 5% of the state's total, plus three standard deviations of sampling. */
static void check_times(const struct scenario *scenario, const struct world *world,
                        const struct outcome *outcome)
{
    struct seen seen = read_threads(outcome);
    double life = 0, unknown = seen.ms[FUNCTION_COUNT][STATE_UNKNOWN];
    double slack = 0.005 * world->duration / MILLISECOND; /* for a state that it is hardly in */
    double period = world->has_hooks ? 4 : 10;
    for (int state = STATE_RUNNING; state <= STATE_THROTTLED; state++) {
        double total = 0, seen_total = seen.ms[FUNCTION_COUNT][state], marked = seen_total;
        for (int function = 0; function < FUNCTION_COUNT; function++) {
            total += outcome->ms[function][state];
            seen_total += seen.ms[function][state];
        }
        g_test_message("state %d: %.0f of %.0f ms, %.0f marked", state, seen_total, total, marked);
        g_assert_cmpfloat_with_epsilon(seen_total, total, 0.03 * total + slack);
        for (int function = 0; function < FUNCTION_COUNT; function++) {
            double truth = outcome->ms[function][state], ms = seen.ms[function][state];
            double one = state == STATE_THROTTLED ? 95 : period;
            double allowed = 0.05 * total + slack + 3 * sqrt(one * fmax(truth, one));
            g_test_message("  %s: %.0f of %.0f", function_names[function], ms, truth);
            g_assert_cmpfloat(ms, <=, truth + allowed);
            g_assert_cmpfloat(ms + marked, >=, truth - allowed);
        }
        life += total;
        unknown += marked;
    }
    g_assert_cmpfloat(seen.estimated[STATE_RUNNING] + seen.estimated[STATE_BLOCKED], ==, 0);
    if (world->allowance) /* nobody sees where, since the recorder is held up too */
        g_assert_cmpfloat(seen.estimated[STATE_THROTTLED], >, 0.5 * life);
    if (world->has_hooks && !scenario->loses_stacks)
        g_assert_cmpfloat(unknown, <, 0.1 * life);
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
    world.duration = 5 * SECOND + 2 * MILLISECOND;
    for (world.seed = 0; world.seed < 4 * SEEDS; world.seed++) {
        world.has_perf = world.seed & 1;
        world.has_hooks = world.seed & 2;
        g_test_message("seed %u, perf %d, hooks %d", world.seed, world.has_perf, world.has_hooks);
        struct outcome outcome = simulate(&world);
        check_times(scenario, &world, &outcome);
        check_findings(scenario, &world, outcome.profile);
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
