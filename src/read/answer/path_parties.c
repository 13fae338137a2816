#include "read/answer/path_parties.h"

#include "read/answer/grouping.h"
#include "read/path/samples.h"
#include "read/profile/ranges.h"

/* A party's time, three ways. The rows are struct named_time. */
struct sums {
    struct grouping turns, functions, waiters; /* a turn is named by its command, if at all */
};

struct account {
    const struct attribution *attribution;
    const GArray *labels;
    const struct targets *targets;
    struct path_parties *path;
    uint32_t *party_of; /* by thread */
    struct sums *sums;  /* by party */
    struct grouping causes;
};

static struct amount *time_of(struct grouping *sums, const char *name)
{
    struct named_time *row = grouping_row(sums, (uintptr_t)name, 0);
    row->name = name;
    return &row->time;
}

/* NULL unless the thread counts as a part of its target. */
static const struct target *folded_into(const struct account *account,
                                        const struct profile_thread *thread)
{
    return account->targets->is_build ? process_target(account->targets, thread->process) : NULL;
}

static const struct process_label *label_of(const struct account *account,
                                            const struct profile_thread *thread)
{
    const struct target *target = folded_into(account, thread);
    return label_at(account->labels, target ? target->namer : thread->process);
}

static bool is_command(const struct account *account, const struct profile_thread *thread)
{
    return thread->is_main || folded_into(account, thread);
}

static GArray *form_parties(const struct account *account)
{
    const struct profile *profile = account->attribution->profile;
    struct grouping parties = grouping_create(sizeof(struct party));
    for (uint32_t i = 0; i < profile->threads->len; i++) {
        const struct profile_thread *thread = profile_thread_at(profile, i);
        if (!thread->legs)
            continue;
        g_autofree char *kind = is_command(account, thread) ? NULL : thread_kind(thread);
        struct party *party =
            grouping_row(&parties, g_quark_from_string(label_of(account, thread)->kind),
                         g_quark_from_string(kind));
        party->threads = party->threads ?: array_of(uint32_t);
        g_array_append_val(party->threads, i);
        account->party_of[i] = grouping_index(&parties, party);
    }
    return grouping_finish(&parties);
}

static void add_cause(struct account *account, enum thread_state state,
                      const struct profile_wake *wake, const struct profile_sample *sample)
{
    struct path_cause cause = {state};
    if (state == STATE_BLOCKED)
        cause.kind = path_sample_cause(wake, sample);
    if (state == STATE_BLOCKED && wake && cause.kind == CAUSE_UNKNOWN)
        cause.object = wake->object;
    struct path_cause *row =
        grouping_row(&account->causes, state << 8 | cause.kind, (uintptr_t)cause.object);
    cause.time = row->time + sample->weight;
    *row = cause;
}

static const char *telling_name(const struct attribution *attribution, uint32_t stack)
{
    const struct profile *profile = attribution->profile;
    struct site site = {0, PROFILE_NONE, PROFILE_NONE, PROFILE_NONE};
    if (profile_stack_state(profile, stack) == STATE_BLOCKED)
        site = stack_site(attribution, stack);
    else
        site.caller =
            function_of(profile, nearest_named(profile, innermost_user_code(profile, stack)));
    const char *name = function_name(profile, site_head(site));
    return is_unnamed(name) ? function_name(profile, site.call) ?: "unnamed code" : name;
}

/* A parent that waits for its child, or a target for itself, goes without saying. */
static void add_waiters(const struct account *account, const struct profile_thread *thread)
{
    const struct profile *profile = account->attribution->profile;
    const Column *samples = thread_timed_samples(thread);
    FOR_EACH(const struct profile_range, leg, thread->legs) {
        const struct profile_wake *wake = thread_wake_into(thread, *leg);
        if (wake && wake->evidence == EVIDENCE_INFERRED && wake->end <= leg->end)
            account->path->inferred += wake->time - wake->start;
        if (!wake || wake->waker == PROFILE_NONE ||
            !profile_thread_at(profile, wake->waker)->legs || wake->kind == WAKE_EXIT)
            continue;
        const struct target *target = folded_into(account, thread);
        if (target && target == folded_into(account, profile_thread_at(profile, wake->waker)))
            continue;
        size_t count = samples_count_before(samples, (wake->start + wake->end) / 2);
        uint32_t stack = count ? g_array_index(samples, struct profile_sample, count - 1).stack : 0;
        if (!count || profile_stack_state(profile, stack) != STATE_BLOCKED)
            continue;
        uint32_t caller = site_head(stack_site(account->attribution, stack));
        const char *name = function_name(profile, caller);
        if (!is_pseudo_function(profile, caller) && !is_unnamed(name))
            time_of(&account->sums[account->party_of[wake->waker]].waiters, name)->ms +=
                wake->end - wake->start;
    }
}

static void add_thread(struct account *account, struct party *party, uint32_t index)
{
    const struct profile *profile = account->attribution->profile;
    const struct profile_thread *thread = profile_thread_at(profile, index);
    struct sums *sums = &account->sums[account->party_of[index]];
    g_autoptr(Column) samples = path_samples(profile, thread);
    double time = 0;
    FOR_EACH(const struct profile_sample, sample, samples) {
        enum thread_state state = profile_stack_state(profile, sample->stack);
        time += sample->weight;
        party->in[state] += sample->weight;
        account->path->explained += path_sample_explained(profile, thread, sample);
        amount_add(time_of(&sums->functions, telling_name(account->attribution, sample->stack)),
                   profile, sample->stack, sample->weight);
        if (state != STATE_RUNNING)
            add_cause(account, state, path_sample_wake(thread, sample), sample);
    }
    const struct target *target = folded_into(account, thread);
    struct named_time *turn = grouping_row(&sums->turns, (uintptr_t)target, target ? 0 : index);
    turn->name = is_command(account, thread) ? label_of(account, thread)->detail : NULL;
    turn->time.ms += time;
    party->time += time;
    account->path->length += time;
    add_waiters(account, thread);
}

static char *party_name(const struct account *account, const struct party *party)
{
    const struct profile *profile = account->attribution->profile;
    const struct profile_thread *first =
        profile_thread_at(profile, g_array_index(party->threads, uint32_t, 0));
    const struct process_label *label = label_of(account, first);
    if (party->turns == 1 && !folded_into(account, first))
        return thread_label(profile, account->labels, first);
    if (is_command(account, first))
        return g_strdup(party->has_commands ? label->kind : label->text);
    g_autofree char *kind = thread_kind(first);
    return g_strconcat(label->kind, " · ",
                       g_strcmp0(first->name, label->kind) == 0 ? "threads" : kind, NULL);
}

static GArray *longest_first(struct grouping *sums)
{
    return LARGEST_FIRST(grouping_finish(sums), struct named_time, time);
}

static void describe(const struct account *account, struct party *party, struct sums *sums)
{
    g_autoptr(GArray) turns = longest_first(&sums->turns);
    g_autoptr(GArray) functions = longest_first(&sums->functions);
    g_autoptr(GArray) waiters = longest_first(&sums->waiters);
    party->turns = turns->len;
    FOR_EACH(const struct named_time, turn, turns)
        party->has_commands |= g_strcmp0(turn->name, ((struct named_time *)turns->data)->name) != 0;
    party->name = party_name(account, party);
    party->details = array_of(struct named_time);
    FOR_EACH(const struct named_time, detail, party->has_commands ? turns : functions) {
        if (party->details->len < PARTY_DETAILS && detail->name &&
            (party->has_commands || detail->time.ms >= LEAST_DETAIL_SHARE * party->time))
            g_array_append_vals(party->details, detail, 1);
    }
    const struct named_time *waiter = (void *)waiters->data;
    party->waiter = waiters->len && waiter->time.ms >= party->time / 2 ? waiter->name : NULL;
}

struct path_parties path_parties_create(const struct attribution *attribution, const GArray *labels,
                                        const struct targets *targets)
{
    struct path_parties path = {0};
    g_autofree uint32_t *party_of = g_new0(uint32_t, attribution->profile->threads->len + 1);
    struct account account = {attribution, labels,
                              targets,     &path,
                              party_of,    .causes = grouping_create(sizeof(struct path_cause))};
    path.parties = form_parties(&account);
    g_autofree struct sums *sums = account.sums = g_new(struct sums, path.parties->len + 1);
    size_t size = sizeof(struct named_time);
    for (size_t i = 0; i < path.parties->len; i++)
        sums[i] =
            (struct sums){grouping_create(size), grouping_create(size), grouping_create(size)};
    FOR_EACH(struct party, party, path.parties) {
        FOR_EACH(const uint32_t, thread, party->threads)
            add_thread(&account, party, *thread);
    }
    for (size_t i = 0; i < path.parties->len; i++)
        describe(&account, &g_array_index(path.parties, struct party, i), &sums[i]);
    LARGEST_FIRST(path.parties, struct party, time);
    path.causes = LARGEST_FIRST(grouping_finish(&account.causes), struct path_cause, time);
    return path;
}

void path_parties_clear(struct path_parties *path)
{
    FOR_EACH(struct party, party, path->parties) {
        g_free(party->name);
        g_array_unref(party->threads);
        g_array_unref(party->details);
    }
    g_array_unref(path->parties);
    g_array_unref(path->causes);
}
