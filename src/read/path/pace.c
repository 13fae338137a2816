#include "read/path/pace.h"
#include "common/base/order.h"

#include <math.h>

/* Brief waits follow the pace of what the other thread does within this time of them. */
#define NEIGHBOURHOOD_MS 20
#define PERIODS 4096
#define NEARLY_A_CPU 0.9

struct pace pace_create(const struct plan *plan)
{
    size_t count = plan->steps->len + 1;
    struct pace pace = {plan, .factors = g_new0(float, count), g_new0(double, count),
                        g_new0(double, count)};
    for (size_t i = 0; i < plan->steps->len; i++) {
        const struct step *step = plan_step_at(plan, i);
        pace.own_before[i + 1] = pace.own_before[i] + (step_is_own(step) ? step->length : 0);
    }
    return pace;
}

void pace_clear(struct pace *pace)
{
    g_free(pace->factors);
    g_free(pace->own_before);
    g_free(pace->new_before);
}

struct pool {
    double saved, work;
    unsigned size;
};

/* What any of a pool saves is spread over all its work. */
static void share_savings(struct pace *pace)
{
    const struct plan *plan = pace->plan;
    uint32_t count = plan->profile->threads->len;
    g_autofree struct pool *pools = g_new0(struct pool, count + 1);
    for (uint32_t thread = 0; thread < count; thread++)
        pools[plan->pools[thread]].size++;
    for (int pass = 0; pass < 2; pass++) {
        for (uint32_t thread = 0; thread < count; thread++) {
            struct pool *pool = &pools[plan->pools[thread]];
            for (uint32_t i = plan->first_steps[thread];
                 pool->size > 1 && i < plan->first_steps[thread + 1]; i++) {
                const struct step *step = plan_step_at(plan, i);
                if (step->kind > STEP_ASLEEP)
                    continue;
                if (pass == 0) {
                    pool->saved += step->length * (1 - pace->factors[i]);
                    pool->work += step->length;
                } else if (pool->work > 0) {
                    pace->factors[i] = 1 - pool->saved / pool->work;
                }
            }
        }
    }
}

/*
 * A thread that starved although the program had CPUs enough may have been put behind another of
 * its threads, and then waits less when the work of that time shrinks.
 */
static void ease_starvation(struct pace *pace)
{
    const struct plan *plan = pace->plan;
    const struct profile_meta *meta = &plan->profile->meta;
    double length = fmax((meta->end - meta->start) / PERIODS, NEIGHBOURHOOD_MS);
    g_autofree struct pool *periods = g_new0(struct pool, PERIODS + 1);
    for (enum step_kind kind = STEP_RUNNING; kind <= STEP_STARVED; kind++) {
        for (size_t i = 0; i < plan->steps->len; i++) {
            const struct step *step = plan_step_at(plan, i);
            if (step->kind != kind)
                continue;
            struct pool *period =
                &periods[(size_t)CLAMP((step->start - meta->start) / length, 0, PERIODS)];
            if (kind == STEP_RUNNING) {
                period->saved += step->length * (1 - pace->factors[i]);
                period->work += step->length;
            } else if (step->cpu_share > NEARLY_A_CPU && period->saved > 0) {
                pace->factors[i] = fmin(pace->factors[i], 1 - period->saved / period->work);
            }
        }
    }
}

void pace_set(struct pace *pace, const struct change *change, enum outlook outlook)
{
    const struct plan *plan = pace->plan;
    pace->outlook = outlook;
    for (uint32_t thread = 0; thread < plan->profile->threads->len; thread++) {
        uint32_t process = profile_thread_at(plan->profile, thread)->process;
        double factor = change->process_factors ? change->process_factors[process] : 1;
        for (uint32_t i = plan->first_steps[thread]; i < plan->first_steps[thread + 1]; i++) {
            const struct step *step = plan_step_at(plan, i);
            bool has_factor = change->stack_factors && step->stack != PROFILE_NONE;
            pace->factors[i] = factor * (has_factor ? change->stack_factors[step->stack] : 1);
            if (change->cpus && step->kind == STEP_STARVED)
                pace->factors[i] = 0;
        }
    }
    if (outlook == OUTLOOK_BEST) {
        share_savings(pace);
        ease_starvation(pace);
    }
    for (size_t i = 0; i < plan->steps->len; i++)
        pace->new_before[i + 1] =
            pace->new_before[i] +
            (pace->own_before[i + 1] - pace->own_before[i]) * pace->factors[i];
}

struct sums {
    double own, new;
};

static struct sums sums_until(const struct pace *pace, uint32_t thread, double time)
{
    const struct plan *plan = pace->plan;
    size_t first = plan->first_steps[thread], count = plan->first_steps[thread + 1] - first;
    size_t low = first + COUNT_WHILE(i, count, plan_step_at(plan, first + i)->start < time);
    struct sums sums = {pace->own_before[low], pace->new_before[low]};
    const struct step *last = low > first ? plan_step_at(plan, low - 1) : NULL;
    double rest = last && step_is_own(last) ? fmax(last->start + last->length - time, 0) : 0;
    return last ? (struct sums){sums.own - rest, sums.new - rest * pace->factors[low - 1]} : sums;
}

static struct sums sums_between(const struct pace *pace, uint32_t thread, double start, double end)
{
    struct sums before = sums_until(pace, thread, start), after = sums_until(pace, thread, end);
    return (struct sums){after.own - before.own, after.new - before.new};
}

double pace_length(const struct pace *pace, uint32_t thread, double start, double end)
{
    struct sums sums = sums_between(pace, thread, start, end);
    return end > start ? fmax(end - start - sums.own + sums.new, 0) : 0;
}

double pace_of_sleep(const struct pace *pace, uint32_t index)
{
    const struct step *step = plan_step_at(pace->plan, index);
    if (step->kind == STEP_BRIEF) {
        struct sums sums = sums_between(pace, step->index, step->start - NEIGHBOURHOOD_MS,
                                        step->start + step->length + NEIGHBOURHOOD_MS);
        return step->length * (sums.own > ROUNDING_MS ? sums.new / sums.own : 1);
    }
    if (step->kind != STEP_FLOOR)
        return step->length * pace->factors[index];
    /* Two threads that met at a lock by chance are as likely to meet again. */
    const struct edge *edge = graph_edge_at(&pace->plan->graph, step->index);
    return pace->outlook == OUTLOOK_WORST ? pace_length(pace, edge->from, edge->start, edge->time)
                                          : 0;
}

double pace_limit(const struct pace *pace, const struct edge *edge)
{
    bool is_worst = pace->outlook == OUTLOOK_WORST;
    if (edge->relation == RELATION_IDLE)
        return edge->end - edge->start;
    if (is_worst && edge->relation == RELATION_DOUBTFUL)
        return INFINITY;
    return pace_length(pace, edge->from, is_worst ? edge->held_since : edge->start, edge->time);
}
