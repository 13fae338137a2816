/* Python threads that waited for the interpreter's lock, and who held it. */
#include "read/findings/findings.h"
#include "read/profile/scripts.h"

#define LEAST_WAIT (100 * MILLISECOND)
#define MOST_FINDINGS 5
#define LEAST_SHARE_OF_LIFE 0.1

/* Times by a small number: a tid, or a function. */
typedef GHashTable Tally;

struct gil_process {
    const struct past_process *of;
    uint64_t wait_time;
    Tally *waiters, *holders;
};

struct gil {
    struct past *past;
    GHashTable *processes; /* by struct past_process */
};

static void add_time(Tally *tally, uint32_t key, uint64_t time)
{
    time += GPOINTER_TO_SIZE(g_hash_table_lookup(tally, GUINT_TO_POINTER(key)));
    g_hash_table_insert(tally, GUINT_TO_POINTER(key), GSIZE_TO_POINTER(time));
}

struct leader {
    uint32_t key;
    uint64_t time; /* 0 if the tally is empty */
};

static struct leader leader_of(Tally *tally)
{
    struct leader leader = {0};
    void *key;
    FOR_EACH_IN_TABLE(void, time, tally, &key, &time) {
        if (GPOINTER_TO_SIZE(time) > leader.time)
            leader = (struct leader){GPOINTER_TO_UINT(key), GPOINTER_TO_SIZE(time)};
    }
    return leader;
}

static void *create(struct past *past)
{
    return kept_struct(past->keeper, struct gil, past, kept_map(past->keeper, NULL));
}

static void take_stretch(void *self, const struct past_thread *thread,
                         const struct past_stretch *stretch)
{
    struct gil *gil = self;
    if (stretch->activity != ACTIVITY_BLOCKED || !stretch->gil.is_awaited)
        return;
    uint64_t time = stretch->end - stretch->start;
    struct gil_process *process = g_hash_table_lookup(gil->processes, thread->process);
    if (!process) {
        Keeper *keeper = gil->past->keeper;
        process = kept_struct(keeper, struct gil_process, thread->process, 0,
                              kept_map(keeper, NULL), kept_map(keeper, NULL));
        g_hash_table_insert(gil->processes, thread->process, process);
    }
    process->wait_time += time;
    add_time(process->waiters, thread->last.tid, time);
    if (stretch->gil.holder)
        add_time(process->holders, stretch->gil.holder, time);
}

/* NULL unless it is in the profile. */
static const struct past_thread *find_thread(struct past *past, const struct past_process *process,
                                             uint32_t tid)
{
    const struct past_thread *thread = past_thread_with_id(past, tid, process->last.end);
    return thread && thread->process == process && thread->index != PROFILE_NONE ? thread : NULL;
}

/* NULL if none of its running time has script frames. */
static const char *busiest_function(const struct profile *profile, const struct past_thread *thread)
{
    g_autoptr(GHashTable) functions = g_hash_table_new(NULL, NULL);
    FOR_EACH(const struct profile_sample, sample,
             profile_thread_at(profile, thread->index)->samples) {
        uint32_t script = profile_stack_state(profile, sample->stack) == STATE_RUNNING
                              ? profile_innermost_script(profile, sample->stack)
                              : PROFILE_NONE;
        if (script != PROFILE_NONE)
            add_time(functions, profile_leaf_frame(profile, script)->function,
                     (uint64_t)(sample->weight * MILLISECOND));
    }
    struct leader leader = leader_of(functions);
    return leader.time ? profile_function_at(profile, leader.key)->name : NULL;
}

static void add_holder(struct past *past, const struct past_process *process, struct leader leader)
{
    const struct past_thread *holder = leader.time ? find_thread(past, process, leader.key) : NULL;
    if (!holder)
        return;
    ADD_CLUE(past->profile, CLUE_HOLDER, holder->index, .amount = to_milliseconds(leader.time));
    const char *function = busiest_function(past->profile, holder);
    if (function)
        ADD_CLUE(past->profile, CLUE_FUNCTION, .name = function);
}

static void add_finding(struct past *past, const struct gil_process *waits)
{
    const struct past_process *process = waits->of;
    struct leader longest = leader_of(waits->waiters);
    const struct past_thread *waiter = find_thread(past, process, longest.key);
    if (!waiter || waits->wait_time < LEAST_WAIT)
        return;
    const struct profile_thread *shown = profile_thread_at(past->profile, waiter->index);
    if (to_milliseconds(waits->wait_time) <
        LEAST_SHARE_OF_LIFE * profile_lifetime(past->profile, shown->start, shown->end))
        return;
    ADD_CLUE(past->profile, CLUE_SUBJECT, waiter->index);
    ADD_CLUE(past->profile, CLUE_FELLOWS, .number = g_hash_table_size(waits->waiters) - 1);
    add_holder(past, process, leader_of(waits->holders));
    past_add_finding(past, FINDING_GIL, waiter, waits->wait_time);
}

DEFINE_ORDER(compare_longest_first, struct gil_process, COMPARE(b->wait_time, a->wait_time))

static void finish(void *self)
{
    struct gil *gil = self;
    const GArray *findings = gil->past->profile->findings;
    unsigned limit = findings->len + MOST_FINDINGS;
    g_autoptr(GList) all =
        g_list_sort(g_hash_table_get_values(gil->processes), compare_longest_first);
    for (const GList *at = all; at && findings->len < limit; at = at->next)
        add_finding(gil->past, at->data);
}

const struct consumer gil_consumer = {create, .stretch = take_stretch, .finish = finish};
