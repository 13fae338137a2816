#include "read/path/plan.h"

#include <math.h>

#include "common/base/order.h"
#include "read/path/gil.h"
#include "read/path/inputs.h"
#include "read/path/lives.h"
#include "read/path/pools.h"
#include "read/path/walk.h"

/* The load is counted at so many moments of the run. */
#define LOAD_CELLS 65536
#define SHORTEST_PERIOD_MS 100

/* A gate's place in its thread. The thread's samples from `start` to `end` are its wait. */
struct stop {
    uint32_t thread, gate;
    double start, end;
};

struct hunger {
    double starved, explained, idle;
};

struct planner {
    struct plan *plan;
    const struct profile *profile;
    Column *stops;
    double cell;
    int32_t *loads;         /* by cell: how many threads wanted a CPU */
    struct hunger *hungers; /* by period */
    const bool *has_gil;    /* by process */
    bool *is_retry;         /* by thread, of those laid out */
};

static uint32_t add_gate(struct planner *planner, enum gate_kind kind, uint32_t thread,
                         struct profile_range wait)
{
    uint32_t gate =
        column_append(planner->plan->gates, &(struct gate){kind, thread, .limit = PROFILE_NONE});
    if (kind != GATE_RELAY)
        column_append(planner->stops, &(struct stop){thread, gate, wait.start, wait.end});
    return gate;
}

static void add_need(struct planner *planner, uint32_t gate, uint32_t thread, double time,
                     bool is_certain)
{
    struct need need = {thread, gate, time, {is_certain, true}, .ends_job = PROFILE_NONE};
    column_append(planner->plan->needs, &need);
    for (int outlook = 0; outlook < OUTLOOK_COUNT; outlook++)
        plan_gate_at(planner->plan, gate)->needs[outlook] += need.counts[outlook];
}

/* The replay starts a dispatcher's jobs in its place. */
static bool is_dispatching(const struct plan *plan, uint32_t thread, double time)
{
    uint32_t process = profile_thread_at(plan->profile, thread)->process;
    uint32_t index = plan->build ? plan->build->dispatcher_of[process] : PROFILE_NONE;
    return index != PROFILE_NONE && time > build_dispatcher_at(plan->build, index)->start &&
           time < build_dispatcher_at(plan->build, index)->end;
}

static bool has_gate(const struct plan *plan, const struct edge *edge)
{
    return !(edge->wake && edge->wake->is_brief) && edge->relation != RELATION_DEADLINE &&
           edge->relation != RELATION_INTERRUPTION &&
           !is_dispatching(plan, edge->thread, edge->start) &&
           !is_dispatching(plan, edge->from, edge->time);
}

static void add_edges(struct planner *planner)
{
    struct plan *plan = planner->plan;
    const struct edge *last = NULL;
    uint32_t gate = 0;
    FOR_EACH(const struct edge, edge, plan->graph.edges) {
        bool is_choice =
            edge->relation == RELATION_CANDIDATE || edge->relation == RELATION_ALTERNATIVE;
        bool is_further = is_choice && last && last->wake == edge->wake;
        if (!has_gate(plan, edge) || (edge->relation == RELATION_ALTERNATIVE && !is_further))
            continue;
        /* A brief spin keeps its time, and only shows that the two threads are in step. */
        bool is_spin = edge->relation == RELATION_BRIEF;
        struct profile_range wait = {is_spin ? edge->end : edge->start,
                                     CLAMP(edge->time, edge->start, edge->end)};
        if (!is_further)
            gate = add_gate(planner, GATE_WAIT, edge->thread, wait);
        last = edge;
        add_need(planner, gate, edge->from, is_spin ? edge->start : edge->time,
                 edge->relation != RELATION_POSSIBLE);
        struct gate *made = plan_gate_at(plan, gate);
        if (is_choice)
            made->needs[OUTLOOK_BEST] = 1;
        if (edge->relation == RELATION_ALTERNATIVE) {
            ((struct need *)column_last(plan->needs))->counts[OUTLOOK_WORST] = false;
            made->needs[OUTLOOK_WORST]--;
        }
        if (edge->relation == RELATION_RESOURCE || edge->relation == RELATION_DOUBTFUL ||
            edge->relation == RELATION_IDLE || edge->relation == RELATION_RETRY)
            made->limit = edge - graph_edge_at(&plan->graph, 0);
    }
}

static struct profile_range moment(double time)
{
    return (struct profile_range){time, time};
}

static void need_job(struct planner *planner, uint32_t gate, uint32_t index, bool is_certain)
{
    const struct job *job = build_job_at(planner->plan->build, index);
    add_need(planner, gate, job->ender, job->end, is_certain);
}

static void need_relay(struct planner *planner, uint32_t gate, uint32_t relay, bool is_certain)
{
    add_need(planner, gate, planner->profile->threads->len + relay, 0, is_certain);
}

/* Returns the first of a row of relays, of which the nth opens when its first n jobs have ended. */
static uint32_t add_relays(struct planner *planner, const struct dispatcher *dispatcher)
{
    uint32_t first = planner->plan->gates->len;
    FOR_EACH(const uint32_t, job, dispatcher->by_end) {
        uint32_t relay = add_gate(planner, GATE_RELAY, PROFILE_NONE, moment(0));
        plan_gate_at(planner->plan, relay)->index = PROFILE_NONE;
        need_job(planner, relay, *job, true);
        if (relay > first)
            need_relay(planner, relay, relay - 1, true);
    }
    return first;
}

static void add_jobs(struct planner *planner)
{
    struct plan *plan = planner->plan;
    const struct build *build = plan->build;
    g_autofree uint32_t *relays = g_new(uint32_t, build->dispatchers->len);
    for (uint32_t i = 0; i < build->dispatchers->len; i++)
        relays[i] = add_relays(planner, build_dispatcher_at(build, i));
    uint32_t first = plan->gates->len;
    for (uint32_t i = 0; i < build->jobs->len; i++) {
        const struct job *job = build_job_at(build, i);
        const struct dispatcher *dispatcher = build_dispatcher_at(build, job->dispatcher);
        uint32_t gate = add_gate(planner, GATE_JOB, job->thread, moment(-INFINITY));
        plan_gate_at(plan, gate)->index = i;
        add_need(planner, gate, dispatcher->thread, dispatcher->start, true);
        if (job->trigger != PROFILE_NONE)
            add_need(planner, gate, job->trigger, job->trigger_time, true);
        if (job->possible_inputs)
            need_relay(planner, gate, relays[job->dispatcher] + job->possible_inputs - 1, false);
        if (job->takes_slot)
            column_append(plan->needs, &(struct need){job->ender, gate, job->end, .ends_job = i});
    }
    FOR_EACH(const struct job_input, input, build->inputs)
        need_job(planner, first + input->job, input->input, true);
    for (uint32_t i = 0; i < planner->profile->threads->len; i++) {
        const struct profile_thread *thread = profile_thread_at(planner->profile, i);
        uint32_t index = build->dispatcher_of[thread->process];
        const struct dispatcher *dispatcher =
            index == PROFILE_NONE ? NULL : build_dispatcher_at(build, index);
        if (dispatcher && thread->start < dispatcher->end && !(thread->end < dispatcher->end))
            need_relay(planner, add_gate(planner, GATE_WAIT, i, moment(dispatcher->end)),
                       relays[index] + dispatcher->by_end->len - 1, true);
    }
}

static void add_births(struct planner *planner)
{
    const struct build *build = planner->plan->build;
    for (uint32_t i = 0; i < planner->profile->threads->len; i++) {
        const struct profile_thread *thread = profile_thread_at(planner->profile, i);
        uint32_t job = build ? build->job_of[thread->process] : PROFILE_NONE;
        if (thread_creator(thread) != PROFILE_NONE &&
            (job == PROFILE_NONE || build_job_at(build, job)->thread != i))
            add_need(planner, add_gate(planner, GATE_WAIT, i, moment(-INFINITY)),
                     thread_creator(thread), thread_birth(planner->profile, thread), true);
    }
}

static bool wants_cpu(enum thread_state state)
{
    return state == STATE_RUNNING || state == STATE_STARVED || state == STATE_THROTTLED;
}

static size_t cell_of(const struct planner *planner, double time)
{
    return lround(CLAMP((time - planner->profile->meta.start) / planner->cell, 0, LOAD_CELLS));
}

static void measure_load(struct planner *planner)
{
    const struct profile *profile = planner->profile;
    g_autofree int32_t *starving = g_new0(int32_t, LOAD_CELLS + 1);
    FOR_EACH(const struct profile_thread, thread, profile->threads) {
        FOR_EACH(const struct profile_sample, sample, thread_timed_samples(thread)) {
            enum thread_state state = profile_stack_state(profile, sample->stack);
            if (!wants_cpu(state))
                continue;
            size_t start = cell_of(planner, sample->time);
            size_t end = cell_of(planner, sample->time + sample->weight);
            planner->loads[start]++;
            planner->loads[end]--;
            starving[start] += state != STATE_RUNNING;
            starving[end] -= state != STATE_RUNNING;
        }
    }
    for (size_t i = 0; i < LOAD_CELLS; i++) {
        struct hunger *hunger =
            &planner->hungers[plan_period(planner->plan, profile->meta.start + i * planner->cell)];
        hunger->starved += starving[i];
        hunger->explained += fmax(planner->loads[i] - planner->plan->cpus, 0);
        hunger->idle += fmax(planner->plan->cpus - planner->loads[i], 0);
        planner->loads[i + 1] += planner->loads[i];
        starving[i + 1] += starving[i];
    }
    for (size_t i = 0; i <= planner->plan->last_period; i++)
        planner->plan->waste += fmin(planner->hungers[i].explained, planner->hungers[i].idle) *
                                planner->cell / planner->plan->cpus;
}

static float unexplained_share(const struct planner *planner, double start, double end)
{
    struct hunger sum = {0};
    for (size_t i = plan_period(planner->plan, start); i <= plan_period(planner->plan, end); i++) {
        sum.starved += planner->hungers[i].starved;
        sum.explained += planner->hungers[i].explained;
    }
    return sum.starved > 0 ? fmax(1 - sum.explained / sum.starved, 0) : 1;
}

/* Where the laying out of one thread's steps has come to. */
struct cursor {
    uint32_t thread;
    double time;
    const struct profile_sample *sample, *samples_end;
    const struct stop *stop, *stops_end;
    struct need *need, *needs_end;
};

static struct step step_of_sample(const struct planner *planner, uint32_t thread, double start,
                                  double end, uint32_t stack)
{
    const struct plan *plan = planner->plan;
    double middle = (start + end) / 2;
    struct step step = {
        start, end - start,       1,
        stack, .kind = STEP_HELD, .is_dispatching = is_dispatching(plan, thread, middle)};
    enum thread_state state = profile_stack_state(plan->profile, stack);
    const struct edge *edge = graph_edge_before(&plan->graph, thread, middle);
    const struct profile_wake *wake =
        thread_wake_before(profile_thread_at(plan->profile, thread), middle);
    if (edge && edge->relation == RELATION_BRIEF && edge->end >= middle) {
        step.kind = STEP_BRIEF;
        step.index = edge->from;
    } else if (state == STATE_RUNNING) {
        step.kind = STEP_RUNNING;
        step.holds_gil = planner->has_gil[profile_thread_at(plan->profile, thread)->process] &&
                         stack_is_in_interpreter(plan->profile, stack);
    } else if (wants_cpu(state)) {
        step.kind = STEP_STARVED;
        step.kept_share = unexplained_share(planner, start, end);
        step.has_rival = planner->loads[cell_of(planner, middle)] > 1;
    } else if (wake && wake->end > middle && wake->request == REQUEST_SLEEP) {
        step.kind = STEP_ASLEEP;
    }
    return step;
}

static void add_work(struct planner *planner, struct cursor *at, double until)
{
    while (at->time < until) {
        while (at->sample < at->samples_end && at->sample->time + at->sample->weight <= at->time)
            at->sample++;
        bool has_sample = at->sample < at->samples_end;
        bool is_gap = !has_sample || at->sample->time > at->time + ROUNDING_MS;
        double end = fmin(until, !has_sample ? until
                                 : is_gap    ? at->sample->time
                                             : at->sample->time + at->sample->weight);
        struct step step = {at->time, end - at->time, 1, PROFILE_NONE, .kind = STEP_HELD};
        if (!is_gap)
            step = step_of_sample(planner, at->thread, at->time, end, at->sample->stack);
        column_append(planner->plan->steps, &step);
        at->time = end;
    }
}

static void add_step(struct planner *planner, const struct cursor *at, enum step_kind kind,
                     uint32_t index)
{
    column_append(planner->plan->steps,
                  &(struct step){at->time, .stack = PROFILE_NONE, index, kind});
}

static void add_mark(struct planner *planner, struct cursor *at)
{
    add_step(planner, at, STEP_MARK, at->need - (struct need *)planner->plan->needs->data);
    while (at->need + 1 < at->needs_end && at->need[1].thread == at->thread &&
           at->need[1].time == at->need->time)
        at->need++;
    at->need++->is_last = true;
}

static void add_stop(struct planner *planner, struct cursor *at)
{
    const struct stop *stop = at->stop++;
    /* What seems to have been done during the wait, for a misdating, was done before it. */
    while (at->need < at->needs_end && at->need->thread == at->thread &&
           at->need->time < stop->end - ROUNDING_MS)
        add_mark(planner, at);
    uint32_t limit = plan_gate_at(planner->plan, stop->gate)->limit;
    const struct edge *edge =
        limit == PROFILE_NONE ? NULL : graph_edge_at(&planner->plan->graph, limit);
    if (edge && (edge->relation == RELATION_RESOURCE || edge->relation == RELATION_RETRY))
        add_step(planner, at, STEP_FLOOR, limit);
    add_step(planner, at, STEP_GATE, stop->gate);
    at->time = fmax(at->time, stop->end);
}

/* A loop has as many rounds as its wait allows, so they have no work in a replay. */
static bool is_in_retries(struct planner *planner, uint32_t index)
{
    const struct profile_thread *thread = profile_thread_at(planner->profile, index);
    uint32_t creator = thread_creator(thread);
    if (creator == PROFILE_NONE)
        return false;
    const struct edge *edge = graph_edge_before(&planner->plan->graph, creator, thread->start);
    return planner->is_retry[index] = planner->is_retry[creator] ||
                                      (edge && edge->relation == RELATION_RETRY &&
                                       thread->start < edge->end && has_gate(planner->plan, edge));
}

static void lay_out_thread(struct planner *planner, struct cursor *at)
{
    const struct profile_thread *thread = profile_thread_at(planner->profile, at->thread);
    const Column *samples = thread_timed_samples(thread);
    double death =
        is_in_retries(planner, at->thread) ? -INFINITY : thread_death(planner->profile, thread);
    at->sample = (void *)samples->data;
    at->samples_end = samples->len ? at->sample + samples->len : at->sample;
    /* With no creator, it is born at the same time whatever happens. */
    at->time = thread_creator(thread) == PROFILE_NONE ? planner->profile->meta.start
                                                      : thread_birth(planner->profile, thread);
    for (;;) {
        bool has_stop = at->stop < at->stops_end && at->stop->thread == at->thread;
        bool has_need = at->need < at->needs_end && at->need->thread == at->thread;
        bool stops = has_stop && (!has_need || at->stop->start <= at->need->time);
        /* A thread gives before it waits, but it must have taken before it gives. */
        if (stops && has_need && at->stop->start == at->need->time &&
            at->stop->end > at->stop->start)
            stops = false;
        add_work(planner, at,
                 fmin(death, stops      ? at->stop->start
                             : has_need ? at->need->time
                                        : death));
        if (stops)
            add_stop(planner, at);
        else if (has_need)
            add_mark(planner, at);
        else
            return;
    }
}

static int compare_stops(const void *left, const void *right)
{
    const struct stop *a = left, *b = right;
    return COMPARE(a->thread, b->thread) ?: COMPARE(a->start, b->start);
}

static int compare_needs(const void *left, const void *right)
{
    const struct need *a = left, *b = right;
    return COMPARE(a->thread, b->thread) ?: COMPARE(a->time, b->time);
}

static void lay_out(struct planner *planner)
{
    struct plan *plan = planner->plan;
    uint32_t count = planner->profile->threads->len;
    column_sort(planner->stops, compare_stops);
    column_sort(plan->needs, compare_needs);
    struct cursor at = {.stop = (void *)planner->stops->data, .need = (void *)plan->needs->data};
    at.stops_end = planner->stops->len ? at.stop + planner->stops->len : at.stop;
    at.needs_end = plan->needs->len ? at.need + plan->needs->len : at.need;
    for (; at.thread < count; at.thread++) {
        lay_out_thread(planner, &at);
        plan->first_steps[at.thread + 1] = plan->steps->len;
    }
    for (; at.need < at.needs_end; at.need++) {
        struct gate *relay = plan_gate_at(plan, at.need->thread - count);
        relay->index = MIN(relay->index, at.need - (struct need *)plan->needs->data);
        at.need->is_last = at.need + 1 == at.needs_end || at.need[1].thread != at.need->thread;
    }
}

struct plan *plan_create(const struct profile *profile, bool is_build)
{
    struct plan *plan = g_new(struct plan, 1);
    double cpus = profile->meta.usable_cpus;
    *plan = (struct plan){profile,
                          graph_create(profile),
                          NULL,
                          column_of(struct step),
                          column_of(struct gate),
                          column_of(struct need),
                          g_new0(uint32_t, profile->threads->len + 1),
                          .goal = thread_ender(profile, path_root_thread(profile)),
                          .cpus = cpus > 0 ? cpus : fmin(profile->meta.logical_cpus, INFINITY)};
    plan->build = build_find(&plan->graph);
    plan->recorded =
        thread_death(profile, profile_thread_at(profile, plan->goal)) - profile->meta.start;
    if (plan->build && !plan->build->is_evident && !is_build)
        g_clear_pointer(&plan->build, build_destroy);

    g_autoptr(Column) stops = column_of(struct stop);
    double cell = fmax(profile_lifetime(profile, NAN, NAN), 1) / LOAD_CELLS;
    plan->period = fmax(SHORTEST_PERIOD_MS, cell);
    plan->last_period = LOAD_CELLS * cell / plan->period;
    g_autofree int32_t *loads = g_new0(int32_t, LOAD_CELLS + 1);
    g_autofree struct hunger *hungers = g_new0(struct hunger, plan->last_period + 1);
    g_autofree bool *has_gil = find_gils(profile);
    g_autofree bool *is_retry = g_new0(bool, profile->threads->len + 1);
    struct planner planner = {plan, profile, stops, cell, loads, hungers, has_gil, is_retry};
    measure_load(&planner);
    add_births(&planner);
    add_edges(&planner);
    if (plan->build) {
        build_find_inputs(plan->build, profile);
        add_jobs(&planner);
    }
    lay_out(&planner);

    g_autofree double *work = g_new0(double, profile->threads->len + 1);
    FOR_EACH_INDEX(i, profile->threads) {
        for (uint32_t step = plan->first_steps[i]; step < plan->first_steps[i + 1]; step++)
            work[i] += plan_step_at(plan, step)->kind <= STEP_ASLEEP
                           ? plan_step_at(plan, step)->length
                           : 0;
    }
    plan->pools = find_pools(profile, plan->build, work);
    return plan;
}

uint32_t plan_step_after(const struct plan *plan, uint32_t thread, double time)
{
    size_t first = plan->first_steps[thread], count = plan->first_steps[thread + 1] - first;
    return first + COUNT_WHILE(i, count, plan_step_at(plan, first + i)->start < time);
}

void plan_destroy(struct plan *plan)
{
    graph_clear(&plan->graph);
    g_clear_pointer(&plan->build, build_destroy);
    column_destroy(plan->steps);
    column_destroy(plan->gates);
    column_destroy(plan->needs);
    g_free(plan->first_steps);
    g_free(plan->pools);
    g_free(plan);
}
