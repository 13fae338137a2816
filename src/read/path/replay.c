/*
 * Threads that want a CPU share them evenly, so all of them advance along one clock of CPU time.
 * A forecast is the recorded time, scaled as the changed replay is to the unchanged one.
 */
#include "read/path/replay.h"

#include <math.h>

#include "common/base/order.h"
#include "read/path/lives.h"

#define LOAD_ERROR 0.01
/* CPython's default switch interval. */
#define GIL_TURN_MS 5

/* An entry of a heap, which is a GArray with the least key first. */
struct due {
    double key;
    uint32_t index;
    uint32_t turn; /* of a thread: the entry is stale once it has gone on for another reason */
};

struct runner {
    uint32_t step, turn;
    uint32_t gate; /* at which it waits, or PROFILE_NONE */
    double floor;  /* how long it has already waited for the coming gate */
    double load;   /* while it works */
};

struct passage {
    int32_t needs;
    uint32_t cause; /* the step that let a waiting thread through, or PROFILE_NONE */
};

struct replayer {
    const struct plan *plan;
    struct pace pace;
    double unchanged[OUTLOOK_COUNT];
    enum bound bound;

    struct runner *runners;   /* by thread */
    struct passage *passages; /* by gate */
    double *gil_taken_until;  /* by process */
    double *busy_until;       /* by dispatcher */
    GArray *sleepers, *workers, *ready_jobs;
    GArray *runnable, *relays; /* threads that can take a step now; needs that are yet to be met */
    double now, cpu_clock, cpus;
    double load; /* of the workers, in CPUs */
    long free_slots;
    double short_of[BOUND_BY_SLOTS + 1]; /* for how long */
};

static void heap_push(GArray *heap, struct due due)
{
    size_t at = g_array_set_size(heap, heap->len + 1)->len - 1;
    struct due *list = (void *)heap->data;
    for (; at && list[(at - 1) / 2].key > due.key; at = (at - 1) / 2)
        list[at] = list[(at - 1) / 2];
    list[at] = due;
}

static struct due heap_pop(GArray *heap)
{
    struct due *list = (void *)heap->data, first = list[0], last = list[--heap->len];
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < heap->len; at = child) {
        child += child + 1 < heap->len && list[child + 1].key < list[child].key;
        if (list[child].key >= last.key)
            break;
        list[at] = list[child];
    }
    list[at] = last;
    return first;
}

static double heap_least(const GArray *heap)
{
    return heap->len ? g_array_index(heap, struct due, 0).key : INFINITY;
}

static void resume(struct replayer *r, uint32_t thread)
{
    r->runners[thread].turn++;
    r->runners[thread].gate = PROFILE_NONE;
    g_array_append_val(r->runnable, thread);
}

static void sleep_until(struct replayer *r, uint32_t thread, double time)
{
    heap_push(r->sleepers, (struct due){time, thread, r->runners[thread].turn});
}

/* A dispatcher starts one job at a time, and takes as long over each as it did. */
static void start_job(struct replayer *r, uint32_t gate, uint32_t cause)
{
    const struct plan *plan = r->plan;
    const struct job *job = build_job_at(plan->build, plan_gate_at(plan, gate)->index);
    uint32_t creator = thread_creator(profile_thread_at(plan->profile, job->thread));
    double *busy_until = &r->busy_until[job->dispatcher];
    *busy_until =
        fmax(*busy_until, r->now) + pace_length(&r->pace, creator, job->ordered_at, job->start);
    r->free_slots -= job->takes_slot;
    r->passages[gate].cause = cause;
    r->runners[job->thread].gate = PROFILE_NONE;
    sleep_until(r, job->thread, *busy_until);
}

static void open_gate(struct replayer *r, uint32_t index, uint32_t cause)
{
    const struct gate *gate = plan_gate_at(r->plan, index);
    if (gate->kind == GATE_RELAY) {
        if (gate->index != PROFILE_NONE)
            g_array_append_val(r->relays, gate->index);
        return;
    }
    if (r->runners[gate->thread].gate != index)
        return;
    r->passages[index].cause = cause;
    if (gate->kind == GATE_WAIT)
        resume(r, gate->thread);
    else if (build_job_at(r->plan->build, gate->index)->takes_slot)
        heap_push(r->ready_jobs, (struct due){gate->index, index});
    else
        start_job(r, index, cause);
}

static void meet_needs(struct replayer *r, uint32_t first, uint32_t cause)
{
    g_array_append_val(r->relays, first);
    while (r->relays->len) {
        uint32_t index = g_array_index(r->relays, uint32_t, --r->relays->len);
        const struct need *need = &g_array_index(r->plan->needs, struct need, index);
        do {
            r->free_slots += need->ends_job != PROFILE_NONE;
            if (need->counts[r->pace.outlook] && --r->passages[need->gate].needs == 0)
                open_gate(r, need->gate, cause);
        } while (!need++->is_last);
    }
    while (r->ready_jobs->len && r->free_slots > 0)
        start_job(r, heap_pop(r->ready_jobs).index, cause);
}

/* Returns whether the thread must wait. */
static bool stop_at_gate(struct replayer *r, uint32_t thread, uint32_t index)
{
    const struct gate *gate = plan_gate_at(r->plan, index);
    if (r->passages[index].needs <= 0)
        return false;
    r->runners[thread].gate = index;
    if (gate->limit == PROFILE_NONE)
        return true;
    double limit = pace_limit(&r->pace, graph_edge_at(&r->plan->graph, gate->limit));
    if (limit < INFINITY)
        sleep_until(r, thread, r->now + fmax(limit - r->runners[thread].floor, 0));
    return true;
}

static void start_work(struct replayer *r, uint32_t thread, double time, double load,
                       bool needs_gil)
{
    double wait = 0;
    if (needs_gil) {
        double *until = &r->gil_taken_until[profile_thread_at(r->plan->profile, thread)->process];
        wait = fmax(*until - r->now, 0);
        *until = r->now + wait + time * load;
    }
    r->load += r->runners[thread].load = load * time / (wait + time);
    heap_push(r->workers, (struct due){r->cpu_clock + wait + time, thread});
}

/* Takes steps until one needs time. Returns false at the thread's end. */
static bool advance(struct replayer *r, uint32_t thread)
{
    struct runner *runner = &r->runners[thread];
    uint32_t end = r->plan->first_steps[thread + 1];
    while (runner->step < end) {
        uint32_t index = runner->step++;
        const struct step *step = plan_step_at(r->plan, index);
        if (step->kind == STEP_MARK) {
            meet_needs(r, step->index, index);
            continue;
        }
        if (step->kind == STEP_GATE) {
            if (stop_at_gate(r, thread, step->index))
                return true;
            continue;
        }
        double time = r->pace.times[index], load = r->pace.loads[index];
        runner->floor = step->kind == STEP_FLOOR ? time : 0;
        for (; runner->step < end; runner->step++) {
            const struct step *next = plan_step_at(r->plan, runner->step);
            if (next->kind >= STEP_FLOOR || r->pace.loads[runner->step] != load ||
                next->holds_gil != step->holds_gil || (step->holds_gil && time >= GIL_TURN_MS))
                break;
            time += r->pace.times[runner->step];
        }
        if (time <= 0)
            continue;
        if (load > 0)
            start_work(r, thread, time, load, step->holds_gil);
        else
            sleep_until(r, thread, r->now + time);
        return true;
    }
    return false;
}

/* Misdated edges can form a circle. The wait that began first is then let go. */
static bool break_circle(struct replayer *r)
{
    uint32_t first = PROFILE_NONE;
    double earliest = INFINITY;
    for (uint32_t i = 0; i < r->plan->profile->threads->len; i++) {
        if (r->runners[i].gate == PROFILE_NONE)
            continue;
        uint32_t next = MIN(r->runners[i].step, r->plan->first_steps[i + 1] - 1);
        if (plan_step_at(r->plan, next)->start < earliest) {
            earliest = plan_step_at(r->plan, next)->start;
            first = i;
        }
    }
    if (first != PROFILE_NONE)
        resume(r, first);
    return first != PROFILE_NONE;
}

static bool pass_time(struct replayer *r)
{
    if (!r->workers->len && !r->sleepers->len)
        return break_circle(r);
    double rate = r->load > r->cpus ? r->cpus / r->load : 1;
    double to_work = (heap_least(r->workers) - r->cpu_clock) / rate;
    double to_wake = heap_least(r->sleepers) - r->now;
    double time = fmax(fmin(to_work, to_wake), 0);
    r->now += time;
    r->cpu_clock += time * rate;
    /* A build that fills the CPUs would not gain from more slots either. */
    bool lacks_cpus = r->load > r->cpus + (r->plan->build ? -LOAD_ERROR : LOAD_ERROR);
    r->short_of[lacks_cpus           ? BOUND_BY_CPUS
                : r->ready_jobs->len ? BOUND_BY_SLOTS
                                     : BOUND_BY_CHAIN] += time;
    struct due due = heap_pop(to_work <= to_wake ? r->workers : r->sleepers);
    if (to_work <= to_wake)
        r->load -= r->runners[due.index].load;
    if (to_work <= to_wake || due.turn == r->runners[due.index].turn)
        resume(r, due.index);
    return true;
}

static void reset(struct replayer *r, const struct change *change, enum outlook outlook)
{
    const struct plan *plan = r->plan;
    pace_set(&r->pace, change, outlook);
    r->now = r->cpu_clock = r->load = 0;
    r->cpus = change->cpus ?: plan->cpus;
    r->free_slots = change->slots ?: plan->build ? plan->build->slots : 0;
    memset(r->short_of, 0, sizeof r->short_of);
    memset(r->gil_taken_until, 0, plan->profile->processes->len * sizeof *r->gil_taken_until);
    if (plan->build)
        memset(r->busy_until, 0, plan->build->dispatchers->len * sizeof *r->busy_until);
    r->sleepers->len = r->workers->len = r->ready_jobs->len = r->runnable->len = 0;
    for (uint32_t i = 0; i < plan->gates->len; i++)
        r->passages[i] = (struct passage){plan_gate_at(plan, i)->needs[outlook], PROFILE_NONE};
    /* Those that are not born yet must be at their gates before anyone starts them. */
    for (uint32_t i = 0; i < plan->profile->threads->len; i++) {
        r->runners[i] = (struct runner){plan->first_steps[i], .gate = PROFILE_NONE};
        if (thread_creator(profile_thread_at(plan->profile, i)) == PROFILE_NONE)
            resume(r, i);
        else
            advance(r, i);
    }
}

static double run(struct replayer *r, const struct change *change, enum outlook outlook)
{
    reset(r, change, outlook);
    do {
        while (r->runnable->len) {
            uint32_t thread = g_array_index(r->runnable, uint32_t, --r->runnable->len);
            if (!advance(r, thread) && thread == r->plan->goal)
                return r->now;
        }
    } while (pass_time(r));
    return r->now;
}

static Column *trace_chain(const struct replayer *r)
{
    const struct plan *plan = r->plan;
    Column *chain = column_of(struct chain_link);
    uint32_t thread = plan->goal, next = plan->first_steps[thread + 1];
    while (next > plan->first_steps[thread]) {
        const struct step *step = plan_step_at(plan, --next);
        if (step->kind == STEP_GATE && r->passages[step->index].cause != PROFILE_NONE) {
            next = r->passages[step->index].cause;
            thread = COUNT_WHILE(i, plan->profile->threads->len, plan->first_steps[i + 1] <= next);
        } else if (step_is_own(step) && step->stack != PROFILE_NONE && !step->is_dispatching &&
                   r->pace.factors[next] > 0) {
            column_append(chain, &(struct chain_link){thread, step->stack,
                                                      step->length * r->pace.factors[next]});
        }
    }
    return chain;
}

static enum bound last_bound(const struct replayer *r)
{
    enum bound bound = BOUND_BY_CHAIN;
    for (enum bound each = bound; each <= BOUND_BY_SLOTS; each++)
        bound = r->short_of[each] > r->short_of[bound] ? each : bound;
    return bound;
}

enum bound replayer_bound(const struct replayer *r)
{
    return r->bound;
}

struct replayer *replayer_create(const struct plan *plan)
{
    struct replayer *r = g_new(struct replayer, 1);
    *r = (struct replayer){
        plan,
        pace_create(plan),
        .runners = g_new(struct runner, plan->profile->threads->len + 1),
        .passages = g_new(struct passage, plan->gates->len + 1),
        .busy_until = g_new(double, plan->build ? plan->build->dispatchers->len : 0),
        .gil_taken_until = g_new(double, plan->profile->processes->len),
        .sleepers = array_of(struct due),
        .workers = array_of(struct due),
        .ready_jobs = array_of(struct due),
        .runnable = array_of(uint32_t),
        .relays = array_of(uint32_t),
    };
    static const struct change none;
    for (int outlook = OUTLOOK_COUNT; outlook-- > 0;)
        r->unchanged[outlook] = run(r, &none, outlook);
    r->bound = last_bound(r);
    return r;
}

void replayer_destroy(struct replayer *r)
{
    pace_clear(&r->pace);
    g_free(r->runners);
    g_free(r->passages);
    g_free(r->busy_until);
    g_free(r->gil_taken_until);
    GArray *arrays[] = {r->sleepers, r->workers, r->ready_jobs, r->runnable, r->relays};
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
        g_array_unref(arrays[i]);
    g_free(r);
}

struct forecast replayer_forecast(struct replayer *r, const struct change *change)
{
    double times[OUTLOOK_COUNT];
    Column *chain = NULL;
    /* The worst shows what may be left to wait for. The best, run last, has no needless bounds. */
    for (int outlook = OUTLOOK_COUNT; outlook-- > 0;) {
        double unchanged = r->unchanged[outlook], changed = run(r, change, outlook);
        times[outlook] = unchanged > 0 ? r->plan->recorded * changed / unchanged : changed;
        chain = chain ?: trace_chain(r);
    }
    /* With less to run, the kernel may no longer put the wrong threads on one CPU. */
    double luck = CLAMP(r->pace.freed, 0, r->plan->waste) / fmax(r->plan->recorded, 1);
    return (struct forecast){fmin(times[0], times[1]) * (1 - luck), fmax(times[0], times[1]),
                             last_bound(r), chain};
}

void forecast_clear(struct forecast *forecast)
{
    g_clear_pointer(&forecast->chain, column_destroy);
}
