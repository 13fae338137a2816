#include "read/path/graph.h"

#include <math.h>

#include "common/base/order.h"
#include "read/path/lives.h"
#include "read/path/retries.h"
#include "read/path/spinning.h"

/*
 * A thread that is done just as another begins to wait for it may have been told to stop. These
 * shares of its work say how near is doubtful, and how near is too near for chance.
 */
#define COINCIDENCE 0.05
#define NO_CHANCE 0.005
/* Between two rounds of polling, a thread runs for less than this share of a round. */
#define POLLING_SHARE 0.25
/* Timeouts are whole milliseconds, and are worked out a little before the call. */
#define DEADLINE_ERROR_MS 3
/* Threads that wait for locks for this share of their lives, and so often, stand in one queue. */
#define QUEUING_SHARE 0.15
#define QUEUING_WAITS 4
#define LONGEST_CHAIN 8
#define LONGEST_SEARCH 256

/* A moment of a thread that another one waited for. */
struct gift {
    uint32_t thread;
    double time;
};

struct maker {
    const struct profile *profile;
    Column *edges;
    Column *gifts; /* by thread and time */
    bool *queues;  /* by thread */
};

static int compare_gifts(const void *left, const void *right)
{
    const struct gift *a = left, *b = right;
    return COMPARE(a->thread, b->thread) ?: COMPARE(a->time, b->time);
}

static bool is_for_resource(const struct profile_wake *wake)
{
    return wake->request == REQUEST_LOCK || wake->request == REQUEST_GIL;
}

static Column *find_gifts(const struct profile *profile)
{
    Column *gifts = column_of(struct gift);
    FOR_EACH(const struct profile_thread, thread, profile->threads) {
        FOR_EACH_WAKE(wake, thread) {
            if (wake->waker != PROFILE_NONE && !wake->is_brief && !is_for_resource(wake))
                column_append(gifts, &(struct gift){wake->waker, wake->time});
        }
    }
    column_sort(gifts, compare_gifts);
    return gifts;
}

static bool gave_between(const struct maker *maker, uint32_t thread, double start, double end)
{
    const struct gift *gifts = (void *)maker->gifts->data, first = {thread, start - ROUNDING_MS};
    size_t low = COUNT_WHILE(i, maker->gifts->len, compare_gifts(&gifts[i], &first) < 0);
    return low < maker->gifts->len && gifts[low].thread == thread &&
           gifts[low].time <= end + ROUNDING_MS;
}

/* A timeout of a wait for something else than time. */
static bool is_idle_timeout(const struct profile_wake *wake)
{
    return wake->kind == WAKE_TIMEOUT && wake->request != REQUEST_SLEEP &&
           wake->request != REQUEST_UNKNOWN;
}

/* The same for two waits that the program's own code began from one place. */
static uint64_t place_of(const struct profile *profile, const struct profile_thread *thread,
                         const struct profile_wake *wake)
{
    const struct profile_sample *sample = thread_sample_at(thread, (wake->start + wake->end) / 2);
    uint64_t hash = wake->request;
    for (uint32_t stack = sample ? sample->stack : PROFILE_NONE; stack != PROFILE_NONE;
         stack = profile_stack_at(profile, stack)->parent) {
        const struct profile_frame *frame = profile_leaf_frame(profile, stack);
        if (frame->category != CATEGORY_LIBRARY && frame->category != CATEGORY_KERNEL &&
            frame->category != CATEGORY_IDLE)
            hash = hash * G_MAXUINT32 + frame->function;
    }
    return hash;
}

static double cpu_between(const struct profile *profile, const struct profile_thread *thread,
                          double start, double end)
{
    const struct profile_sample *first = (void *)thread_timed_samples(thread)->data;
    double cpu = 0;
    for (const struct profile_sample *sample = thread_sample_at(thread, end);
         sample && sample->time >= start - ROUNDING_MS;
         sample = sample == first ? NULL : sample - 1)
        cpu += profile_stack_state(profile, sample->stack) == STATE_RUNNING ? sample->weight : 0;
    return cpu;
}

/* Timeouts after which the thread did nothing but ask again are part of the wait that follows. */
static double start_of_polling(const struct maker *maker, uint32_t index,
                               const struct profile_wake *wake)
{
    const struct profile_thread *thread = profile_thread_at(maker->profile, index);
    double start = wake->start;
    for (const struct profile_wake *round = wake; round-- != thread_wake_at(thread, 0);) {
        if (round->is_brief || is_for_resource(round))
            continue;
        if (!is_idle_timeout(round))
            break;
        bool is_same_question =
            round->subject == OBJECT_CHILD
                ? wake->kind == WAKE_EXIT
                : wake_has_blocked(wake) && place_of(maker->profile, thread, round) ==
                                                place_of(maker->profile, thread, wake);
        if (!is_same_question || gave_between(maker, index, round->end, start) ||
            cpu_between(maker->profile, thread, round->end, start) >
                POLLING_SHARE * (round->end - round->start))
            break;
        start = round->start;
    }
    return start <= wake->time ? start : wake->start;
}

/* The thread's last wait that had ended by `time` and was for more than a lock; or NULL. */
static const struct profile_wake *last_wait(const struct profile_thread *thread, double time,
                                            bool needs_waker)
{
    const struct profile_wake *wake = thread_wake_before(thread, time);
    /* A long run of others is as good as no wait at all. */
    for (int left = LONGEST_SEARCH; wake && left; left--) {
        if (wake_has_blocked(wake) && !wake->is_brief && !is_for_resource(wake) &&
            wake->end <= time + ROUNDING_MS && (wake->waker_tid || !needs_waker))
            return wake;
        wake = wake == thread_wake_at(thread, 0) ? NULL : wake - 1;
    }
    return NULL;
}

/* Whether the waker's work began with its own periodic timer, as a runtime's housekeeping does. */
static bool is_housekeeping(const struct profile *profile, const struct edge *edge)
{
    uint32_t thread = edge->from;
    double time = edge->time;
    for (int hop = 0; hop < LONGEST_CHAIN && thread != PROFILE_NONE; hop++) {
        const struct profile_wake *wake =
            last_wait(profile_thread_at(profile, thread), time, false);
        if (!wake)
            break;
        if (is_idle_timeout(wake))
            return wake->end <= edge->start &&
                   edge->time - wake->end < 4 * COINCIDENCE * (wake->end - wake->start);
        /* It may first have had to wait for the waiter to stop. */
        bool is_back = wake->waker == edge->thread;
        time = is_back ? wake->start : wake->time;
        thread = is_back ? thread : wake->waker;
        if (is_back && wake->end - wake->start > 1 / COINCIDENCE * (edge->end - edge->start))
            break;
    }
    return false;
}

static enum relation relation_by_timing(const struct profile *profile, const struct edge *edge)
{
    const struct profile_thread *waker = profile_thread_at(profile, edge->from);
    const struct profile_wake *contact = last_wait(waker, edge->time, true);
    double since = contact ? contact->end : thread_birth(profile, waker);
    double gap = fabs(edge->time - edge->start), work = edge->start - since;
    return gap < NO_CHANCE * work     ? RELATION_RESOURCE
           : gap < COINCIDENCE * work ? RELATION_DOUBTFUL
                                      : RELATION_DEPENDENCY;
}

static bool *find_queuing_threads(const struct profile *profile)
{
    bool *queues = g_new0(bool, profile->threads->len + 1);
    FOR_EACH_INDEX(i, profile->threads) {
        const struct profile_thread *thread = profile_thread_at(profile, i);
        double time = 0, count = 0;
        FOR_EACH_WAKE(wake, thread) {
            time += is_for_resource(wake) ? wake->end - wake->start : 0;
            count += is_for_resource(wake);
        }
        queues[i] = count >= QUEUING_WAITS &&
                    time >= QUEUING_SHARE * profile_lifetime(profile, thread->start, thread->end);
    }
    return queues;
}

/* Nothing tells when a lock was taken without a wait, but what the holder was in the middle of. */
static double start_of_hold(const struct profile *profile, const struct edge *edge)
{
    const struct profile_thread *holder = profile_thread_at(profile, edge->from);
    const struct profile_wake *last = thread_wake_before(holder, edge->start);
    if (!is_for_resource(edge->wake))
        return edge->start;
    return !last                     ? thread_birth(profile, holder)
           : last->end > edge->start ? last->start
                                     : last->end;
}

static enum relation relation_of(const struct maker *maker, const struct edge *edge)
{
    const struct profile *profile = maker->profile;
    const struct profile_wake *wake = edge->wake;
    const struct profile_thread *thread = profile_thread_at(profile, edge->thread);
    uint32_t process = profile_thread_at(profile, edge->from)->process;
    if (wake->is_brief)
        return RELATION_BRIEF;
    /*
     * A lock with a standing queue is always in use, so each turn waits for the one before. And a
     * holder that has had it for most of its life has no other past.
     */
    if (is_for_resource(wake)) {
        double past = edge->start - thread_birth(profile, profile_thread_at(profile, edge->from));
        bool is_queue = maker->queues[edge->thread] && maker->queues[edge->from];
        return is_queue || past < edge->time - edge->start ? RELATION_DEPENDENCY
                                                           : RELATION_RESOURCE;
    }
    /* A child that was killed had not finished anything. */
    if (wake->kind == WAKE_EXIT && profile_process_at(profile, process)->exit_signal > 0)
        return RELATION_RESOURCE;
    if (!edge_has_blocked(edge) && (wake->kind == WAKE_PIPE || wake->kind == WAKE_SOCKET)) {
        /* An event loop reads what is there, and would not have waited for it. */
        const struct profile_wake *before = last_wait(thread, wake->start, false);
        return before && before->request == REQUEST_POLL ? RELATION_POSSIBLE : RELATION_DEPENDENCY;
    }
    /* Only threads that share memory can tell each other something unseen. */
    if (process != thread->process || wake->kind == WAKE_BARRIER || wake->kind == WAKE_PIPE)
        return RELATION_DEPENDENCY;
    return is_housekeeping(profile, edge) ? RELATION_RESOURCE : relation_by_timing(profile, edge);
}

static void add_implied(struct maker *maker, uint32_t thread, double at, uint32_t from, double time,
                        enum relation relation)
{
    column_append(maker->edges,
                  &(struct edge){at, at, fmin(time, at), .thread = thread, from, relation});
}

static void add_idle_timeout(struct maker *maker, uint32_t index, const struct profile_wake *wake)
{
    const struct profile_thread *thread = profile_thread_at(maker->profile, index);
    const struct profile_wake *end = thread_wake_at(thread, thread_wake_count(thread));
    for (const struct profile_wake *next = wake + 1; next < end && next - wake < LONGEST_SEARCH;
         next++) {
        if (next->waker == PROFILE_NONE || next->is_brief || next->request != wake->request)
            continue;
        if (place_of(maker->profile, thread, next) == place_of(maker->profile, thread, wake)) {
            column_append(maker->edges,
                          &(struct edge){wake->start, wake->end, next->time, .thread = index,
                                         next->waker, RELATION_IDLE, wake});
            return;
        }
    }
}

static void add_wake(struct maker *maker, uint32_t thread, const struct profile_wake *wake)
{
    const struct profile *profile = maker->profile;
    struct edge edge = {wake->start, wake->end,          wake->time, .thread = thread,
                        wake->waker, RELATION_CANDIDATE, wake};
    if (wake_lacks_waker(wake)) {
        uint32_t candidates[MOST_CANDIDATES];
        for (size_t i = wake_candidates(profile, thread, wake, candidates); i-- > 0;) {
            edge.from = candidates[i];
            column_append(maker->edges, &edge);
        }
    }
    if (wake->waker == PROFILE_NONE || wake->waker == thread || wake->kind == WAKE_START)
        return;
    const struct profile_thread *waker = profile_thread_at(profile, wake->waker);
    if (!wake->is_brief && !is_for_resource(wake))
        edge.start = start_of_polling(maker, thread, wake);
    edge.time = fmin(edge.time, thread_death(profile, waker));
    edge.relation = relation_of(maker, &edge);
    edge.held_since = start_of_hold(profile, &edge);
    /* The polling takes the place of whatever little lay within it. */
    for (const struct edge *last; edge.start < wake->start && (last = column_last(maker->edges)) &&
                                  last->thread == thread && last->start >= edge.start;)
        maker->edges->len--;
    column_append(maker->edges, &edge);
}

/* The first of the waits that led up to this one's deadline, if it did something then. */
static const struct profile_wake *find_anchor(const struct maker *maker, uint32_t index,
                                              const struct profile_wake *wake)
{
    const struct profile_thread *thread = profile_thread_at(maker->profile, index);
    const struct profile_wake *first = thread_wake_at(thread, 0), *next = wake + 1;
    const struct profile_wake *end = first + thread_wake_count(thread), *anchor = wake;
    if (!(wake->deadline > 0) || wake->end < wake->deadline - DEADLINE_ERROR_MS)
        return NULL;
    while (next < end && (!wake_has_blocked(next) || next->is_brief))
        next++;
    if (next < end && !gave_between(maker, index, wake->end, next->start))
        return NULL;
    for (const struct profile_wake *before = wake; before-- != first;) {
        if (!wake_has_blocked(before) || before->is_brief || is_for_resource(before))
            continue;
        if (!(before->deadline > 0) ||
            fabs(before->deadline - anchor->deadline) > DEADLINE_ERROR_MS + ROUNDING_MS)
            break;
        anchor = before;
    }
    return anchor == wake ? NULL : anchor;
}

static void add_deadline(struct maker *maker, uint32_t thread, const struct profile_wake *wake,
                         const struct profile_wake *anchor)
{
    for (struct edge *edge = column_last(maker->edges);
         edge && edge->thread == thread && edge->start >= anchor->start;
         edge = edge == (void *)maker->edges->data ? NULL : edge - 1) {
        if (edge->relation != RELATION_RESOURCE && edge->relation != RELATION_BRIEF)
            edge->relation = RELATION_INTERRUPTION;
    }
    column_append(maker->edges, &(struct edge){wake->start, wake->end, anchor->start,
                                               .thread = thread, thread, RELATION_DEADLINE, wake});
}

/* Each round of an event loop gets the next that another thread began as its alternative. */
static void add_alternatives(struct maker *maker, size_t first)
{
    struct edge next = {.from = PROFILE_NONE}, other = next;
    for (size_t i = maker->edges->len; i-- > first;) {
        struct edge edge = g_array_index(maker->edges, struct edge, i);
        scratch_pass(i, sizeof edge + sizeof *edge.wake);
        if (edge.relation != RELATION_DEPENDENCY || !edge_has_blocked(&edge))
            continue;
        if (edge.wake->request != REQUEST_POLL) {
            next.from = other.from = PROFILE_NONE;
            continue;
        }
        other = next.from != edge.from ? next : other;
        next = edge;
        edge.from = other.from;
        edge.time = other.time;
        edge.relation = RELATION_ALTERNATIVE;
        if (edge.from != PROFILE_NONE)
            column_append(maker->edges, &edge);
    }
}

static void add_thread(struct maker *maker, uint32_t thread)
{
    size_t first = maker->edges->len;
    FOR_EACH_WAKE(wake, profile_thread_at(maker->profile, thread)) {
        const struct profile_wake *anchor = find_anchor(maker, thread, wake);
        if (anchor)
            add_deadline(maker, thread, wake, anchor);
        else if (is_idle_timeout(wake) && !wake->is_brief)
            add_idle_timeout(maker, thread, wake);
        else
            add_wake(maker, thread, wake);
    }
    fold_retries(maker->profile, maker->edges, first);
    add_alternatives(maker, first);
}

static bool has_hooks(const struct profile_thread *thread)
{
    FOR_EACH_WAKE(wake, thread) {
        if (wake->ending != ENDED_UNSEEN)
            return true;
    }
    return false;
}

/*
 * The last to come to a barrier needs all the others. And a task that ended by itself may have been
 * collected unseen by its creator, where no hook tells of that.
 */
static void add_implied_edges(struct maker *maker)
{
    const struct profile *profile = maker->profile;
    g_autofree bool *is_collected =
        g_new0(bool, profile->processes->len + profile->threads->len + 1);
    g_autofree bool *is_hooked = g_new0(bool, profile->processes->len + 1);
    bool *is_reaped = is_collected + profile->threads->len;
    FOR_EACH(const struct profile_thread, thread, profile->threads) {
        is_hooked[thread->process] |= has_hooks(thread);
        FOR_EACH_WAKE(wake, thread) {
            if (wake->waker == PROFILE_NONE)
                continue;
            is_collected[wake->waker] |= wake->kind == WAKE_JOIN;
            is_reaped[profile_thread_at(profile, wake->waker)->process] |= wake->kind == WAKE_EXIT;
            if (wake->kind == WAKE_BARRIER && !wake->is_brief)
                add_implied(maker, wake->waker, wake->time, thread - profile_thread_at(profile, 0),
                            wake->start, RELATION_DEPENDENCY);
        }
    }
    FOR_EACH_INDEX(i, profile->threads) {
        const struct profile_thread *thread = profile_thread_at(profile, i);
        uint32_t creator = thread_creator(thread);
        if (creator == PROFILE_NONE)
            continue;
        const struct profile_thread *owner = profile_thread_at(profile, creator);
        bool is_open = thread->is_main
                           ? !is_reaped[thread->process] &&
                                 !(profile_process_at(profile, thread->process)->exit_signal > 0)
                           : !is_collected[i] && !is_hooked[thread->process];
        if (is_open && thread->end < owner->end - DEADLINE_ERROR_MS)
            add_implied(maker, creator, owner->end, i, thread->end, RELATION_POSSIBLE);
    }
}

static int compare_edges(const void *left, const void *right)
{
    const struct edge *a = left, *b = right;
    return COMPARE(a->thread, b->thread) ?: COMPARE(a->start, b->start) ?: COMPARE(a->end, b->end);
}

const struct edge *graph_edge_before(const struct graph *graph, uint32_t thread, double time)
{
    size_t first = graph_first_edge(graph, thread);
    size_t count = COUNT_WHILE(i, graph_first_edge(graph, thread + 1) - first,
                               graph_edge_at(graph, first + i)->start < time);
    return count ? graph_edge_at(graph, first + count - 1) : NULL;
}

struct graph graph_create(const struct profile *profile)
{
    struct graph graph = {profile, column_of(struct edge), column_of(uint32_t)};
    g_autoptr(Column) gifts = find_gifts(profile);
    g_autofree bool *queues = find_queuing_threads(profile);
    struct maker maker = {profile, graph.edges, gifts, queues};
    FOR_EACH_INDEX(i, profile->threads)
        add_thread(&maker, i);
    add_implied_edges(&maker);
    add_spinning_edges(profile, graph.edges);
    column_sort(graph.edges, compare_edges);
    for (uint32_t thread = 0, edge = 0; thread <= profile->threads->len; thread++) {
        while (edge < graph.edges->len && graph_edge_at(&graph, edge)->thread < thread)
            edge++;
        column_append(graph.first_edges, &edge);
    }
    return graph;
}

void graph_clear(struct graph *graph)
{
    column_destroy(graph->edges);
    column_destroy(graph->first_edges);
}
