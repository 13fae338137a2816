#include "read/answer/stalls.h"

#include <math.h>

#include "common/base/keys.h"
#include "read/answer/hotspots.h"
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
    return profile_leaf_frame(profile, innermost_user_code(profile, stack))->function;
}

/*
 * The function in which an event loop asks for work, or PROFILE_NONE. Waiting there is no stall,
 * and passing through it ends a busy stretch, also when there is no need to wait.
 */
static uint32_t find_event_call(const struct profile *profile, const Column *samples)
{
    FOR_EACH(const struct profile_sample, sample, samples) {
        if (profile_stack_state(profile, sample->stack) != STATE_BLOCKED)
            continue;
        uint32_t function = leaf_code(profile, sample->stack);
        if (name_has_any(profile_function_at(profile, function)->name, "poll select accept"))
            return function;
    }
    return PROFILE_NONE;
}

static GArray *find_runs(const struct waiting *waiting, const struct profile_thread *thread)
{
    const struct profile *profile = waiting->profile;
    const Column *samples = thread_timed_samples(thread);
    uint32_t event_call = find_event_call(profile, samples);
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
        struct run run = {is_blocked ? hotspots_function(profile, sample->stack) : PROFILE_NONE,
                          sample->time, sample->weight, sample->stack, .denied = denied};
        /* Starting up takes longer than what follows. */
        run.may_stall = !(sample->time < thread->start + ROUNDING_MS);
        /* Time without a stack may be any number of waits. */
        if (is_blocked)
            run.may_stall = waiting_role(waiting, thread, sample) == ROLE_HELD_UP &&
                            !is_pseudo_function(profile, run.kind);
        g_array_append_val(runs, run);
        last = &g_array_index(runs, struct run, runs->len - 1);
    }
    return runs;
}

static int compare_runs(const void *left, const void *right)
{
    const struct run *a = left, *b = right;
    if (a->kind != b->kind)
        return a->kind < b->kind ? -1 : 1;
    return (a->length > b->length) - (a->length < b->length);
}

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
            struct stall stall = {thread,
                                  all[i].start,
                                  all[i].length,
                                  usual,
                                  all[i].kind == PROFILE_NONE ? STATE_RUNNING : STATE_BLOCKED,
                                  innermost_user_code(waiting->profile, all[i].stack),
                                  all[i].kind};
            if (all[i].may_stall && stall.length - all[i].denied >= least)
                g_array_append_val(stalls, stall);
        }
    }
}

/* Stacks that differ only in lines and addresses are one call here. */
struct call {
    uint32_t stack, depth;
    double time;
};

static void describe_busy_stretch(const struct profile *profile, struct stall *stall)
{
    g_autoptr(GArray) range = NULL;
    ranges_add(&range, (struct profile_range){stall->start, stall->start + stall->length});
    g_autoptr(Column) samples = samples_within(thread_timed_samples(stall->thread), range);
    g_autoptr(GHashTable) calls = g_hash_table_new_full(key_hash, NULL, NULL, g_free);
    double in[STATE_COUNT] = {0};
    struct call best = {stall->stack};
    FOR_EACH(const struct profile_sample, sample, samples) {
        enum thread_state state = profile_stack_state(profile, sample->stack);
        in[state] += sample->weight;
        stall->state = in[state] > in[stall->state] ? state : stall->state;
        uint32_t leaf = innermost_user_code(profile, sample->stack), depth = 0;
        for (uint32_t at = leaf; at != PROFILE_NONE; at = profile_stack_at(profile, at)->parent)
            depth++;
        for (uint32_t at = leaf; depth; at = profile_stack_at(profile, at)->parent, depth--) {
            void *key = key_from_pair(depth, profile_leaf_frame(profile, at)->function);
            struct call *call = g_hash_table_lookup(calls, key);
            if (!call)
                g_hash_table_insert(calls, key,
                                    call = g_memdup2(&(struct call){at, depth}, sizeof *call));
            call->time += sample->weight;
            if (call->time >= NEARLY_ALL * stall->length && depth > best.depth)
                best = *call;
        }
    }
    stall->stack = best.stack;
    stall->function = profile_leaf_frame(profile, best.stack)->function;
}

GArray *find_stalls(const struct waiting *waiting)
{
    const struct profile *profile = waiting->profile;
    GArray *stalls = array_of(struct stall);
    FOR_EACH(const struct profile_thread, thread, profile->threads) {
        if (profile->meta.has_states && has_rhythm(profile, thread))
            add_stalls(stalls, waiting, thread);
    }
    hotspots_sort(stalls, offsetof(struct stall, length));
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
