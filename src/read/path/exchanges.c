#include "read/path/exchanges.h"

#include <math.h>

#include "common/base/order.h"

/* A thread that waits for more than these is one of a crowd, whose members are alike. */
#define MOST_PARTNERS 4
/* A saving is handed on through so many threads, as from a server through a proxy to a client. */
#define HOPS 3
#define LEAST_WAITING_SHARE 0.1

/* A thread's steps in one period, among which are brief waits for this partner. */
struct exchange {
    uint32_t thread, partner;
    uint32_t first, end;
    bool stands_for_crowd; /* then it is the period's first */
};

static void add_period(Column *exchanges, const struct plan *plan, struct exchange period)
{
    size_t known = exchanges->len;
    for (uint32_t i = period.first; i < period.end; i++) {
        const struct step *step = plan_step_at(plan, i);
        if (step->kind != STEP_BRIEF || step->is_dispatching)
            continue;
        struct exchange *list = (void *)exchanges->data;
        size_t at = known;
        while (at < exchanges->len && list[at].partner != step->index)
            at++;
        period.partner = step->index;
        if (at - known == MOST_PARTNERS)
            list[known].stands_for_crowd = true;
        else if (at == exchanges->len)
            column_append(exchanges, &period);
    }
}

Column *find_exchanges(const struct plan *plan)
{
    Column *exchanges = column_of(struct exchange);
    FOR_EACH_INDEX(thread, plan->profile->threads) {
        uint32_t first = plan->first_steps[thread], end = plan->first_steps[thread + 1];
        for (uint32_t i = first + 1; i <= end; i++) {
            if (i < end && plan_period(plan, plan_step_at(plan, i)->start) ==
                               plan_period(plan, plan_step_at(plan, first)->start))
                continue;
            add_period(exchanges, plan, (struct exchange){thread, .first = first, i});
            first = i;
        }
    }
    return exchanges;
}

/* What the partner did during some of the thread's time. */
struct company {
    double time, busy, saved;
    double hastened; /* what is left of the work that got quicker */
};

static bool waits_for(const struct step *step, uint32_t thread)
{
    return step->kind == STEP_BRIEF && step->index == thread;
}

static void add_company(const struct timing *timing, const struct exchange *exchange,
                        const struct step *own, uint32_t *next, struct company *company)
{
    const struct plan *plan = timing->plan;
    company->time += own->length;
    for (; *next < plan->first_steps[exchange->partner + 1]; ++*next) {
        const struct step *step = plan_step_at(plan, *next);
        double end = step->start + step->length, own_end = own->start + own->length;
        double time = fmax(fmin(end, own_end) - fmax(step->start, own->start), 0);
        /* A wait whose cause was not seen may have been for this thread too. */
        if (!waits_for(step, exchange->thread) &&
            (step->kind != STEP_HELD || timing->outlook == OUTLOOK_WORST)) {
            company->busy += time;
            company->saved += time * (1 - timing->factors[*next]);
            company->hastened += timing->factors[*next] < 1 ? time * timing->factors[*next] : 0;
        }
        if (end > own_end)
            break;
    }
}

static double factor_of_waits(const struct timing *timing, const struct exchange *exchange)
{
    const struct plan *plan = timing->plan;
    struct company waiting = {0}, working = {0};
    uint32_t next =
        plan_step_after(plan, exchange->partner, plan_step_at(plan, exchange->first)->start);
    next -= next > plan->first_steps[exchange->partner];
    for (uint32_t i = exchange->first; i < exchange->end; i++) {
        const struct step *step = plan_step_at(plan, i);
        add_company(timing, exchange, step, &next,
                    waits_for(step, exchange->partner) ? &waiting : &working);
    }
    /* Only what does not fit into the waits is known to have been done side by side. */
    double surplus = waiting.busy + working.busy - waiting.time;
    double saved_beside = surplus > 0 ? working.saved * fmin(surplus / working.busy, 1) : 0;
    double saved = waiting.saved + working.saved - saved_beside;
    /* That helps if the same work went on into the waits. */
    if (timing->outlook == OUTLOOK_BEST)
        saved += CLAMP(saved_beside, 0, waiting.hastened);
    return fmax(1 - saved / waiting.time, 0);
}

void shorten_brief_waits(const Column *exchanges, const struct timing *timing)
{
    for (int hop = 0; hop < HOPS; hop++) {
        FOR_EACH(const struct exchange, exchange, exchanges) {
            double factor = factor_of_waits(timing, exchange);
            for (uint32_t i = exchange->first; i < exchange->end; i++) {
                const struct step *step = plan_step_at(timing->plan, i);
                if (waits_for(step, exchange->stands_for_crowd ? step->index : exchange->partner))
                    timing->factors[i] = factor;
            }
        }
    }
}

void even_out_exchanges(const Column *exchanges, const struct timing *timing)
{
    FOR_EACH(const struct exchange, exchange, exchanges) {
        double length = 0, waiting = 0, time = 0, cpu = 0;
        for (uint32_t i = exchange->first; i < exchange->end; i++) {
            const struct step *step = plan_step_at(timing->plan, i);
            length += step->length;
            waiting += step->kind == STEP_BRIEF ? step->length : 0;
            time += step->length ? timing->times[i] : 0;
            cpu += timing->times[i] * timing->loads[i];
        }
        for (uint32_t i = exchange->first;
             i < exchange->end && time > 0 && waiting >= LEAST_WAITING_SHARE * length; i++) {
            const struct step *step = plan_step_at(timing->plan, i);
            if (step->length) {
                timing->times[i] = step->length * time / length;
                timing->loads[i] = cpu / time;
            }
        }
    }
}
