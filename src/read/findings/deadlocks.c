/* Threads that wait for each other in a circle, until something from outside ends them. */
#include "read/findings/findings.h"
#include "read/history_decoder/waits.h"

/* Longer than the poller takes to look a second time at whom a wait is for. */
#define SHORTEST_DEADLOCK (400 * MILLISECOND)

struct stuck {
    const struct past_thread *thread;
    struct past_stretch last; /* its latest long sleep */
    const struct stuck *visited_from;
};

struct deadlocks {
    struct past *past;
    GHashTable *stuck; /* by thread */
};

static void *create(struct past *past)
{
    return kept_struct(past->keeper, struct deadlocks, past, kept_map(past->keeper, g_free));
}

static void add_stretch(void *self, const struct past_thread *thread,
                        const struct past_stretch *stretch)
{
    const struct past_wait *wait = &stretch->wait;
    if (stretch->activity == ACTIVITY_BLOCKED && stretch->has_wait && wait->peer &&
        !wait->has_timeout && wait->ending != ENDED_BY_TIMEOUT &&
        stretch->end - stretch->start >= SHORTEST_DEADLOCK)
        g_hash_table_insert(((struct deadlocks *)self)->stuck, (void *)thread,
                            g_memdup2(&(struct stuck){thread, *stretch}, sizeof(struct stuck)));
}

/* A process's threads lie together in the list, with the main one first. */
static bool is_alone(const struct past *past, const struct past_thread *main, uint64_t since)
{
    for (unsigned i = main->number + 1; i < past->thread_list->len; i++) {
        const struct past_thread *other = past->thread_list->pdata[i];
        if (other->process != main->process)
            break;
        if (other->last.end > since)
            return false;
    }
    return true;
}

/* Any thread of a process could read its pipe or end it, so there must be only the one. */
static struct stuck *awaited_by(const struct deadlocks *deadlocks, const struct stuck *stuck)
{
    const struct past_wait *wait = &stuck->last.wait;
    /* A thread can shut itself out of a lock, but a signal handler may yet use its own pipe. */
    if (wait->object_kind != OBJECT_MUTEX && wait->peer == stuck->thread)
        return NULL;
    bool is_for_thread = wait->object_kind == OBJECT_MUTEX || wait->object_kind == OBJECT_THREAD;
    if (!is_for_thread && !is_alone(deadlocks->past, wait->peer, stuck->last.start))
        return NULL;
    return g_hash_table_lookup(deadlocks->stuck, wait->peer);
}

static void add_link(struct profile *profile, const struct past_wait *wait)
{
    g_autofree char *object = past_wait_title(wait);
    if (wait->object_kind == OBJECT_PIPE && wait->call)
        ADD_CLUE(profile, CLUE_CALL, .name = wait->call);
    ADD_CLUE(profile,
             wait->object_kind == OBJECT_MUTEX  ? CLUE_AWAITS_LOCK
             : wait->object_kind == OBJECT_PIPE ? CLUE_AWAITS_PIPE
                                                : CLUE_AWAITS_END,
             wait->peer->index, object);
}

/* A deadlock says all that they would. */
static void drop_lock_findings(GArray *findings, const struct deadlocks *deadlocks,
                               const struct stuck *first)
{
    const struct stuck *stuck = first;
    do {
        for (unsigned i = findings->len; i-- > 0;) {
            const struct profile_finding *finding =
                &g_array_index(findings, struct profile_finding, i);
            if (finding->tid == stuck->thread->last.tid && finding->kind == FINDING_LOCK)
                g_array_remove_index(findings, i);
        }
    } while ((stuck = awaited_by(deadlocks, stuck)) != first);
}

static void add_circle(const struct deadlocks *deadlocks, const struct stuck *first)
{
    struct past *past = deadlocks->past;
    struct interval all = {0, TIME_NEVER};
    const struct stuck *stuck = first;
    do {
        all = (struct interval){MAX(all.start, stuck->last.start), MIN(all.end, stuck->last.end)};
        stuck = awaited_by(deadlocks, stuck);
    } while (stuck != first);
    if (excess(all.end, all.start) < SHORTEST_DEADLOCK)
        return;

    drop_lock_findings(past->profile->findings, deadlocks, first);
    ADD_CLUE(past->profile, CLUE_SUBJECT, first->thread->index);
    ADD_CLUE(past->profile, CLUE_SINCE, .amount = past_time(past, all.start));
    do
        add_link(past->profile, &stuck->last.wait);
    while ((stuck = awaited_by(deadlocks, stuck)) != first);
    past_add_finding(past, FINDING_DEADLOCK, first->thread, all.end - all.start);
}

static void finish(void *self)
{
    const struct deadlocks *deadlocks = self;
    const GPtrArray *threads = deadlocks->past->thread_list;
    for (unsigned i = 0; i < threads->len; i++) {
        struct stuck *start = g_hash_table_lookup(deadlocks->stuck, threads->pdata[i]),
                     *stuck = start;
        for (; stuck && !stuck->visited_from; stuck = awaited_by(deadlocks, stuck))
            stuck->visited_from = start;
        if (stuck && stuck->visited_from == start)
            add_circle(deadlocks, stuck);
    }
}

const struct consumer deadlocks_consumer = {create, .stretch = add_stretch, .finish = finish};
