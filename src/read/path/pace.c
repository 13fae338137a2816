#include "read/path/pace.h"

#include <math.h>

#include "read/path/exchanges.h"

struct pace pace_create(const struct plan *plan)
{
    size_t count = plan->steps->len + 1;
    struct pace pace = {plan,
                        .factors = g_new0(float, count),
                        g_new0(float, count),
                        g_new0(float, count),
                        g_new0(double, count),
                        g_new0(double, count)};
    for (size_t i = 0; i < plan->steps->len; i++) {
        const struct step *step = plan_step_at(plan, i);
        pace.own_before[i + 1] = pace.own_before[i] + (step_is_own(step) ? step->length : 0);
    }
    pace.exchanges = find_exchanges(plan);
    return pace;
}

void pace_clear(struct pace *pace)
{
    column_destroy(pace->exchanges);
    g_free(pace->factors);
    g_free(pace->times);
    g_free(pace->loads);
    g_free(pace->own_before);
    g_free(pace->new_before);
}

struct pool {
    double saved, work;
};

/* What any of a pool saves is spread over all its work of that kind, with a CPU or without. */
static void share_savings(struct pace *pace)
{
    const struct plan *plan = pace->plan;
    uint32_t count = plan->profile->threads->len;
    g_autofree struct pool *pools = g_new0(struct pool, 2 * count + 1);
    g_autofree bool *is_shared = g_new0(bool, count + 1);
    for (uint32_t thread = 0; thread < count; thread++)
        is_shared[plan->pools[thread]] |= plan->pools[thread] != thread;
    for (int pass = 0; pass < 2; pass++) {
        for (uint32_t thread = 0; thread < count; thread++) {
            for (uint32_t i = plan->first_steps[thread];
                 is_shared[plan->pools[thread]] && i < plan->first_steps[thread + 1]; i++) {
                const struct step *step = plan_step_at(plan, i);
                struct pool *pool = &pools[2 * plan->pools[thread] + (step->kind == STEP_ASLEEP)];
                if (step->kind > STEP_ASLEEP)
                    continue;
                if (pass == 0) {
                    pool->saved += step->length * step->kept_share * (1 - pace->factors[i]);
                    pool->work += step->length * step->kept_share;
                } else if (pool->work > 0) {
                    pace->factors[i] = 1 - pool->saved / pool->work;
                }
            }
        }
    }
}

/*
 * A thread that starved although the program had CPUs enough may have been put behind another of
 * its threads, and then gets the CPU time that the change sets free.
 */
static void ease_starvation(struct pace *pace)
{
    const struct plan *plan = pace->plan;
    g_autofree struct pool *periods = g_new0(struct pool, plan->last_period + 1);
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < plan->steps->len; i++) {
            const struct step *step = plan_step_at(plan, i);
            struct pool *period = &periods[plan_period(plan, step->start)];
            if (pass == 0 && step->kind == STEP_RUNNING)
                period->saved += step->length * (1 - pace->factors[i]);
            else if (pass == 0 && step->has_rival)
                period->work += step->length * step->kept_share * pace->factors[i];
            else if (step->has_rival && period->saved > 0)
                pace->factors[i] *= fmax(1 - period->saved / period->work, 0);
        }
    }
}

static double time_of(const struct pace *pace, uint32_t index)
{
    const struct step *step = plan_step_at(pace->plan, index);
    if (step->kind != STEP_FLOOR)
        return step->is_dispatching ? 0 : step->length * step->kept_share * pace->factors[index];
    const struct edge *edge = graph_edge_at(&pace->plan->graph, step->index);
    /* The loop may have been waiting for something outside the recording. */
    if (edge->relation == RELATION_RETRY)
        return pace->outlook == OUTLOOK_WORST ? edge->time - edge->start : 0;
    /* Two threads that met at a lock by chance are as likely to meet again. */
    return pace->outlook == OUTLOOK_WORST ? pace_length(pace, edge->from, edge->start, edge->time)
                                          : 0;
}

void pace_set(struct pace *pace, const struct change *change, enum outlook outlook)
{
    const struct plan *plan = pace->plan;
    pace->outlook = outlook;
    pace->freed = 0;
    for (uint32_t thread = 0; thread < plan->profile->threads->len; thread++) {
        uint32_t process = profile_thread_at(plan->profile, thread)->process;
        double factor = change->process_factors ? change->process_factors[process] : 1;
        for (uint32_t i = plan->first_steps[thread]; i < plan->first_steps[thread + 1]; i++) {
            const struct step *step = plan_step_at(plan, i);
            bool has_factor = change->stack_factors && step->stack != PROFILE_NONE;
            pace->factors[i] = factor * (has_factor ? change->stack_factors[step->stack] : 1);
            if (step->kind == STEP_BRIEF)
                pace->factors[i] = 1;
        }
    }
    if (outlook == OUTLOOK_BEST) {
        share_savings(pace);
        ease_starvation(pace);
    }
    for (size_t i = 0; change->cpus && i < plan->steps->len; i++)
        pace->factors[i] *= plan_step_at(plan, i)->kind != STEP_STARVED;
    struct timing timing = {plan, outlook, pace->factors, pace->times, pace->loads};
    shorten_brief_waits(pace->exchanges, &timing);
    for (size_t i = 0; i < plan->steps->len; i++)
        pace->new_before[i + 1] =
            pace->new_before[i] +
            (pace->own_before[i + 1] - pace->own_before[i]) * pace->factors[i];
    for (size_t i = 0; i < plan->steps->len; i++) {
        const struct step *step = plan_step_at(plan, i);
        pace->times[i] = time_of(pace, i);
        pace->loads[i] = step->kind <= STEP_STARVED;
        pace->freed += step->kind == STEP_RUNNING ? step->length * (1 - pace->factors[i]) : 0;
    }
    even_out_exchanges(pace->exchanges, &timing);
}

struct sums {
    double own, new;
};

static struct sums sums_until(const struct pace *pace, uint32_t thread, double time)
{
    const struct plan *plan = pace->plan;
    size_t first = plan->first_steps[thread], low = plan_step_after(plan, thread, time);
    struct sums sums = {pace->own_before[low], pace->new_before[low]};
    const struct step *last = low > first ? plan_step_at(plan, low - 1) : NULL;
    double rest = last && step_is_own(last) ? fmax(last->start + last->length - time, 0) : 0;
    return last ? (struct sums){sums.own - rest, sums.new - rest * pace->factors[low - 1]} : sums;
}

double pace_length(const struct pace *pace, uint32_t thread, double start, double end)
{
    struct sums before = sums_until(pace, thread, start), after = sums_until(pace, thread, end);
    double saved = (after.own - before.own) - (after.new - before.new);
    return end > start ? fmax(end - start - saved, 0) : 0;
}

double pace_limit(const struct pace *pace, const struct edge *edge)
{
    bool is_worst = pace->outlook == OUTLOOK_WORST;
    if (edge->relation == RELATION_IDLE)
        return edge->end - edge->start;
    if (edge->relation == RELATION_RETRY || (is_worst && edge->relation == RELATION_DOUBTFUL))
        return INFINITY;
    return pace_length(pace, edge->from, is_worst ? edge->held_since : edge->start, edge->time);
}
