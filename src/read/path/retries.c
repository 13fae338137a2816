#include "read/path/retries.h"

#include <math.h>

#include "read/path/lives.h"
#include "read/profile/ranges.h"

#define FEWEST_FAILURES 3
/* What a loop waits for runs for at least this share of the loop's time. */
#define LEAST_WORK 0.1
/* Each loop costs a look at every thread. */
#define MOST_LOOPS 64
#define DEEPEST_FAMILY 64

#define edge_at(edges, index) (&g_array_index(edges, struct edge, index))

/* The child whose end this edge is, if the waiter started it at `since` or later; or NULL. */
static const struct profile_thread *child_of(const struct profile *profile, const struct edge *edge,
                                             double since)
{
    const struct profile_thread *child = profile_thread_at(profile, edge->from);
    return edge->wake && edge->wake->kind == WAKE_EXIT && thread_creator(child) == edge->thread &&
                   child->start >= since
               ? child
               : NULL;
}

/* Its life is no measure, since on a busy machine much of that is a wait for a CPU. */
static bool is_pause(const struct profile *profile, const struct profile_thread *thread)
{
    double asleep = 0, running = 0;
    FOR_EACH_WAKE(wake, thread)
        asleep += wake->kind == WAKE_TIMEOUT ? wake->end - wake->start : 0;
    FOR_EACH(const struct profile_sample, sample, thread_timed_samples(thread))
        running += sample->weight * (profile_stack_state(profile, sample->stack) == STATE_RUNNING);
    return asleep > running;
}

struct loop {
    size_t next;       /* the edge of the try that succeeded, or the one at which it is no loop */
    unsigned failures; /* 0 if it is none */
    double start, end; /* the births of the first try and the last */
    double late;       /* that of the last failure but one: what was awaited came after it */
    double over;       /* the end of the last try */
};

static struct loop read_loop(const struct profile *profile, const Column *edges, size_t first)
{
    const struct profile_thread *child = child_of(profile, edge_at(edges, first), -INFINITY);
    const struct profile_process *check =
        child ? profile_process_at(profile, child->process) : NULL;
    if (!check || !(check->exit_code > 0) || !check->command)
        return (struct loop){first + 1};
    struct loop loop = {first + 1, 1, child->start, child->start};
    for (bool has_paused = false; loop.next < edges->len; loop.next++) {
        if (!(child = child_of(profile, edge_at(edges, loop.next), loop.start)))
            continue;
        const struct profile_process *process = profile_process_at(profile, child->process);
        bool is_try = process->command == check->command;
        /* A loop that runs anything else does work of its own. */
        if (is_try ? !has_paused : !is_pause(profile, child))
            break;
        has_paused = !is_try;
        if (!is_try)
            continue;
        if (process->exit_code == 0) {
            loop.end = child->start;
            loop.over = child->end;
            return loop;
        }
        loop = (struct loop){loop.next, loop.failures + 1, loop.start, child->start, loop.end};
    }
    return (struct loop){loop.next};
}

static bool is_of_loop(const struct profile *profile, uint32_t index, uint32_t waiter, double start)
{
    for (int depth = 0; index != PROFILE_NONE && depth < DEEPEST_FAMILY; depth++) {
        const struct profile_thread *thread = profile_thread_at(profile, index);
        if ((index = thread_creator(thread)) == waiter)
            return thread->start > start;
    }
    return false;
}

/* The busiest of the threads whose work came to an end in the last rounds. */
static struct edge find_awaited(const struct profile *profile, uint32_t waiter, struct loop loop)
{
    struct edge edge = {loop.start, loop.end, .thread = waiter, PROFILE_NONE, RELATION_RETRY};
    double most = LEAST_WORK * (loop.end - loop.start);
    FOR_EACH_INDEX(i, profile->threads) {
        const struct profile_thread *thread = profile_thread_at(profile, i);
        const Column *samples = thread_timed_samples(thread);
        double work = 0, until = -INFINITY;
        for (size_t at = samples_count_before(samples, loop.end); at-- > 0;) {
            struct profile_sample sample = g_array_index(samples, struct profile_sample, at);
            if (sample.time + sample.weight < loop.start)
                break;
            if (profile_stack_state(profile, sample.stack) == STATE_BLOCKED)
                continue;
            until = fmax(until, sample.time + sample.weight);
            work += sample.time + sample.weight - fmax(sample.time, loop.start);
        }
        if (work > most && until > loop.late && (until < loop.end || thread->end < loop.over) &&
            i != waiter && !is_of_loop(profile, i, waiter, loop.start)) {
            most = work;
            edge.from = i;
            edge.time = fmin(fmin(until, loop.end), thread_death(profile, thread));
        }
    }
    return edge;
}

void fold_retries(const struct profile *profile, Column *edges, size_t first)
{
    size_t kept = first;
    for (size_t i = first, loops = 0; i < edges->len;) {
        struct loop loop = read_loop(profile, edges, i);
        struct edge edge = {.from = PROFILE_NONE};
        if (loop.failures >= FEWEST_FAILURES && loops++ < MOST_LOOPS)
            edge = find_awaited(profile, edge_at(edges, i)->thread, loop);
        if (edge.from != PROFILE_NONE) {
            *edge_at(edges, kept++) = edge;
            i = loop.next;
        }
        while (i < loop.next)
            *edge_at(edges, kept++) = *edge_at(edges, i++);
    }
    edges->len = kept;
}
