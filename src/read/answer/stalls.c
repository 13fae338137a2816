#include "read/answer/stalls.h"

#include <math.h>

#include "common/base/order.h"
#include "read/answer/grouping.h"
#include "read/path/samples.h"
#include "read/profile/ranges.h"

#define MOST_STALLS 20
#define SHORTEST_STALL_MS 20
/* A stall is this many times the median of at least so many of its kind. */
#define UNUSUAL_FACTOR 10
#define FEWEST_ALIKE 10
/* Nor is it the end of an even spread: it is this many times the longest that are common. */
#define OUTLIER_FACTOR 3
#define RARE_COUNT 10
#define RARE_SHARE 0.02
/* A thread that waits for less of its time than this has no rhythm to break. */
#define LEAST_BLOCKED_SHARE 0.05
#define NEARLY_ALL 0.8

struct run {
    uint32_t kind; /* the caller of a wait; PROFILE_NONE for a busy stretch */
    double start, length;
    uint32_t stack;
    bool may_stall;
    double denied; /* of a busy stretch: the time without a CPU, which findings explain */
};

static uint32_t leaf_code(const struct profile *profile, uint32_t stack)
{
    return function_of(profile, innermost_user_code(profile, stack));
}

/*
 * The function in which an event loop asks for work, or PROFILE_NONE. Waiting there is no stall,
 * and passing through it ends a busy stretch, also when there is no need to wait. A thread may poll
 * for a single answer too, so it is the one with the most time.
 */
static uint32_t find_event_call(const struct waiting *waiting, const struct profile_thread *thread)
{
    const struct profile *profile = waiting->attribution->profile;
    struct grouping times = grouping_create(sizeof(double));
    uint32_t leader = PROFILE_NONE;
    double most = 0;
    FOR_EACH(const struct profile_sample, sample, thread_timed_samples(thread)) {
        if (profile_stack_state(profile, sample->stack) != STATE_BLOCKED ||
            waiting_purpose(waiting, thread, sample) != PURPOSE_EVENTS)
            continue;
        uint32_t function = leaf_code(profile, sample->stack);
        double time = *(double *)grouping_row(&times, function, 0) += sample->weight;
        leader = time > most ? function : leader;
        most = fmax(most, time);
    }
    g_array_unref(grouping_finish(&times));
    return leader;
}

static GArray *find_runs(const struct waiting *waiting, const struct profile_thread *thread)
{
    const struct profile *profile = waiting->attribution->profile;
    const Column *samples = thread_timed_samples(thread);
    uint32_t event_call = find_event_call(waiting, thread);
    GArray *runs = array_of(struct run);
    struct run *last = NULL;
    const struct profile_wake *last_wake = NULL;
    FOR_EACH(const struct profile_sample, sample, samples) {
        enum thread_state state = profile_stack_state(profile, sample->stack);
        bool is_blocked = state == STATE_BLOCKED;
        if (state == STATE_STOPPED || state == STATE_UNKNOWN ||
            (event_call != PROFILE_NONE && leaf_code(profile, sample->stack) == event_call))
            continue;
        const struct profile_wake *wake = is_blocked ? path_sample_wake(thread, sample) : NULL;
        bool is_alike = last && (is_blocked ? last->stack == sample->stack && wake == last_wake
                                            : last->kind == PROFILE_NONE);
        last_wake = wake;
        double denied = is_blocked || state == STATE_RUNNING ? 0 : sample->weight;
        if (is_alike && sample->time - (last->start + last->length) <= ROUNDING_MS) {
            last->length = sample->time + sample->weight - last->start;
            last->denied += denied;
            continue;
        }
        struct run run = {is_blocked ? stack_function(waiting->attribution, sample->stack)
                                     : PROFILE_NONE,
                          sample->time, sample->weight, sample->stack, .denied = denied};
        /* Starting up takes longer than what follows. */
        run.may_stall = !(sample->time < thread->start + ROUNDING_MS) &&
                        !waiting_is_backstage(waiting, thread, sample);
        /* Time without a stack may be any number of waits. */
        if (is_blocked)
            run.may_stall = waiting_role(waiting, thread, sample) == ROLE_HELD_UP &&
                            waiting_purpose(waiting, thread, sample) != PURPOSE_WORK &&
                            !is_pseudo_function(profile, run.kind);
        g_array_append_val(runs, run);
        last = &g_array_index(runs, struct run, runs->len - 1);
    }
    return runs;
}

DEFINE_ORDER(compare_runs, struct run, COMPARE(a->kind, b->kind) ?: COMPARE(a->length, b->length))

static bool has_rhythm(const struct profile *profile, const struct profile_thread *thread)
{
    double blocked = 0, total = 0;
    FOR_EACH(const struct profile_sample, sample, thread_timed_samples(thread)) {
        blocked += sample->weight * (profile_stack_state(profile, sample->stack) == STATE_BLOCKED);
        total += sample->weight;
    }
    return total >= SHORTEST_STALL_MS && blocked >= LEAST_BLOCKED_SHARE * total;
}

static void add_stalls(GArray *stalls, const struct waiting *waiting,
                       const struct profile_thread *thread)
{
    g_autoptr(GArray) runs = find_runs(waiting, thread);
    g_array_sort(runs, compare_runs);
    const struct run *all = (void *)runs->data;
    for (size_t first = 0, end = 0; first < runs->len; first = end) {
        while (end < runs->len && all[end].kind == all[first].kind)
            end++;
        double usual = all[(first + end) / 2].length;
        size_t rare = fmin(fmax(RARE_COUNT, RARE_SHARE * (end - first)), (end - first) / 2.0);
        double least = fmax(fmax(SHORTEST_STALL_MS, UNUSUAL_FACTOR * usual),
                            OUTLIER_FACTOR * all[end - 1 - rare].length);
        for (size_t i = first; end - first >= FEWEST_ALIKE && i < end; i++) {
            if (!all[i].may_stall || all[i].length - all[i].denied < least)
                continue;
            bool is_wait = all[i].kind != PROFILE_NONE;
            struct stall stall = {
                thread,
                all[i].start,
                {all[i].length},
                usual,
                is_wait ? STATE_BLOCKED : STATE_RUNNING,
                is_wait ? stack_of_call(waiting->attribution, all[i].stack)
                        : innermost_user_code(waiting->attribution->profile, all[i].stack),
                all[i].kind};
            g_array_append_val(stalls, stall);
        }
    }
}

static void describe_busy_stretch(const struct profile *profile, struct stall *stall)
{
    double length = stall->length.ms, in[STATE_COUNT] = {0};
    g_autoptr(GArray) range = NULL;
    ranges_add(&range, (struct profile_range){stall->start, stall->start + length});
    g_autoptr(Column) samples = samples_within(thread_timed_samples(stall->thread), range);
    /* Stacks that differ only in lines and addresses are one call here. */
    struct grouping calls = grouping_create(sizeof(double));
    uint32_t deepest = 0;
    FOR_EACH(const struct profile_sample, sample, samples) {
        enum thread_state state = profile_stack_state(profile, sample->stack);
        in[state] += sample->weight;
        stall->state = in[state] > in[stall->state] ? state : stall->state;
        amount_add(&stall->length, profile, sample->stack, sample->weight);
        uint32_t leaf = innermost_user_code(profile, sample->stack), depth = 0;
        for (uint32_t at = leaf; at != PROFILE_NONE; at = parent_of(profile, at))
            depth++;
        for (uint32_t at = leaf; depth; at = parent_of(profile, at), depth--) {
            double *time = grouping_row(&calls, depth, function_of(profile, at));
            if ((*time += sample->weight) >= NEARLY_ALL * length && depth > deepest) {
                deepest = depth;
                stall->stack = at;
            }
        }
    }
    g_array_unref(grouping_finish(&calls));
    stall->length.ms = length;
    stall->function = function_of(profile, stall->stack);
}

GArray *find_stalls(const struct waiting *waiting)
{
    const struct profile *profile = waiting->attribution->profile;
    GArray *stalls = array_of(struct stall);
    FOR_EACH(const struct profile_thread, thread, profile->threads) {
        if (profile->meta.has_states && has_rhythm(profile, thread))
            add_stalls(stalls, waiting, thread);
    }
    LARGEST_FIRST(stalls, struct stall, length);
    g_array_set_size(stalls, MIN(stalls->len, MOST_STALLS));
    for (size_t i = stalls->len; i-- > 0;) {
        struct stall *stall = &g_array_index(stalls, struct stall, i);
        if (stall->state != STATE_BLOCKED)
            describe_busy_stretch(profile, stall);
        if (stall->state == STATE_STARVED && is_pseudo_function(profile, stall->function))
            g_array_remove_index(stalls, i);
    }
    return stalls;
}
