#include "read/render/text/path.h"

#include <math.h>

#include "common/base/text.h"
#include "read/answer/hotspots.h"
#include "read/path/samples.h"
#include "read/profile/ranges.h"

#define DETAILS 3
#define LEAST_DETAIL_SHARE 0.05
#define WIDEST_NAME 36
#define WIDEST_FUNCTION 40

/* Sums by name. */
struct share {
    char *name;
    double time;
};

static void add_share(GHashTable *shares, const char *name, double time)
{
    struct share *share = g_hash_table_lookup(shares, name);
    if (!share) {
        share = g_memdup2(&(struct share){g_strdup(name)}, sizeof *share);
        g_hash_table_insert(shares, share->name, share);
    }
    share->time += time;
}

static GHashTable *create_shares(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

static GArray *largest_first(GHashTable *shares)
{
    GArray *sorted = array_of(struct share);
    GHashTableIter iterator;
    void *share;
    for (g_hash_table_iter_init(&iterator, shares);
         g_hash_table_iter_next(&iterator, NULL, &share);)
        g_array_append_vals(sorted, share, 1);
    hotspots_sort(sorted, offsetof(struct share, time));
    return sorted;
}

/* The like threads of like processes. */
struct party {
    double time;
    const struct profile_thread *first;
    unsigned count;
    GHashTable *commands, *functions;
    GHashTable *waiters; /* the functions that waited for it */
};

struct account {
    const struct study *study;
    GArray *parties;
    uint32_t *party_of; /* by thread */
    GHashTable *causes; /* of the time that was not spent running */
    double length, explained;
};

static struct party *party_at(const struct account *account, uint32_t thread)
{
    return &g_array_index(account->parties, struct party, account->party_of[thread]);
}

static void form_parties(struct account *account)
{
    const struct profile *profile = account->study->profile;
    g_autoptr(GHashTable) indexes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (uint32_t i = 0; i < profile->threads->len; i++) {
        const struct profile_thread *thread = profile_thread_at(profile, i);
        if (!thread->legs)
            continue;
        g_autofree char *kind = thread->is_main ? NULL : thread_kind(thread);
        char *key =
            g_strjoin("\n", label_at(account->study->labels, thread->process)->kind, kind, NULL);
        void *index = GUINT_TO_POINTER(account->parties->len);
        if (!g_hash_table_lookup_extended(indexes, key, NULL, &index)) {
            index = GUINT_TO_POINTER(account->parties->len);
            struct party party = {0, thread, 0, create_shares(), create_shares(), create_shares()};
            g_array_append_val(account->parties, party);
        }
        g_hash_table_insert(indexes, key, index);
        account->party_of[i] = GPOINTER_TO_UINT(index);
        party_at(account, i)->count++;
    }
}

static char *cause_of(enum thread_state state, const struct profile_wake *wake)
{
    if (state != STATE_BLOCKED)
        return g_strdup(state == STATE_UNKNOWN ? "in an unknown state" : thread_state_name(state));
    if (wake && wake_is_explained(wake))
        return g_strdup(wake->kind == WAKE_TIMEOUT ? "asleep until a timeout"
                        : wake->kind == WAKE_DISK  ? "waiting for the disk"
                                                   : "waking up");
    return wake && wake->object ? g_strdup_printf("waiting on %s (waker unknown)", wake->object)
                                : g_strdup("waiting (waker unknown)");
}

/* The function that a reader would know a stack by. */
static uint32_t telling_function(const struct study *study, uint32_t stack)
{
    uint32_t function = hotspots_function(study->profile, stack);
    if (profile_stack_state(study->profile, stack) != STATE_BLOCKED)
        return function;
    uint32_t origin = hotspots_origin(study->profile, study->wait_callers, stack, function);
    return origin == PROFILE_NONE ? function : origin;
}

static const char *function_name(const struct study *study, uint32_t stack)
{
    const struct profile *profile = study->profile;
    const char *name = profile_function_at(profile, telling_function(study, stack))->name;
    if (!is_unnamed(name))
        return name;
    bool is_blocked = profile_stack_state(profile, stack) == STATE_BLOCKED;
    uint32_t call = is_blocked ? hotspots_wait_site(profile, stack).call : PROFILE_NONE;
    return call == PROFILE_NONE ? "unnamed code" : profile_function_at(profile, call)->name;
}

/* A parent that waits for its child goes without saying. */
static void add_waiters(const struct account *account, const struct profile_thread *thread)
{
    const struct profile *profile = account->study->profile;
    const Column *samples = thread_timed_samples(thread);
    FOR_EACH(const struct profile_range, leg, thread->legs) {
        const struct profile_wake *wake = thread_wake_into(thread, *leg);
        if (!wake || wake->waker == PROFILE_NONE ||
            !profile_thread_at(profile, wake->waker)->legs || wake->kind == WAKE_EXIT)
            continue;
        size_t count = samples_count_before(samples, (wake->start + wake->end) / 2);
        uint32_t stack = count ? g_array_index(samples, struct profile_sample, count - 1).stack : 0;
        if (!count || profile_stack_state(profile, stack) != STATE_BLOCKED)
            continue;
        uint32_t caller = telling_function(account->study, stack);
        const char *name = profile_function_at(profile, caller)->name;
        if (!is_pseudo_function(profile, caller) && !is_unnamed(name))
            add_share(party_at(account, wake->waker)->waiters, name, wake->end - wake->start);
    }
}

static void add_thread(struct account *account, uint32_t index)
{
    const struct profile *profile = account->study->profile;
    const struct profile_thread *thread = profile_thread_at(profile, index);
    struct party *party = party_at(account, index);
    g_autoptr(Column) samples = path_samples(profile, thread);
    double time = 0;
    FOR_EACH(const struct profile_sample, sample, samples) {
        time += sample->weight;
        account->explained += path_sample_explained(profile, thread, sample);
        add_share(party->functions, function_name(account->study, sample->stack), sample->weight);
        enum thread_state state = profile_stack_state(profile, sample->stack);
        if (state == STATE_RUNNING)
            continue;
        g_autofree char *cause = cause_of(state, path_sample_wake(thread, sample));
        add_share(account->causes, cause, sample->weight);
    }
    const char *detail = label_at(account->study->labels, thread->process)->detail;
    if (thread->is_main && detail)
        add_share(party->commands, detail, time);
    party->time += time;
    account->length += time;
    add_waiters(account, thread);
}

static char *party_name(const struct study *study, const struct party *party)
{
    const struct profile_thread *first = party->first;
    const struct process_label *label = label_at(study->labels, first->process);
    if (party->count == 1)
        return thread_label(study->profile, study->labels, first);
    if (first->is_main)
        return g_strdup_printf("%s, %u in turn",
                               g_hash_table_size(party->commands) == 1 ? label->text : label->kind,
                               party->count);
    g_autofree char *kind = thread_kind(first);
    return g_strdup_printf("%s · %s, %u in turn", label->kind,
                           g_str_equal(first->name, label->kind) ? "threads" : kind, party->count);
}

static void put_details(struct terminal *terminal, const struct party *party)
{
    bool has_commands = g_hash_table_size(party->commands) > 1;
    g_autoptr(GArray) details = largest_first(has_commands ? party->commands : party->functions);
    g_autoptr(GArray) waiters = largest_first(party->waiters);
    const struct share *waiter = waiters->len ? (void *)waiters->data : NULL;
    bool is_awaited = waiter && waiter->time >= party->time / 2;
    size_t shown = 0;
    FOR_EACH(const struct share, detail, details) {
        if (!has_commands && detail->time < LEAST_DETAIL_SHARE * party->time)
            break;
        g_autofree char *time = text_from_milliseconds(detail->time);
        int width = MIN(terminal_text_width(detail->name), WIDEST_FUNCTION);
        if (shown + is_awaited == DETAILS ||
            (shown && terminal->column + width + terminal_text_width(time) + 3 > terminal->width))
            break;
        terminal_put(terminal, STYLE_DIM, shown++ ? ", " : has_commands ? "  longest: " : "  in ");
        terminal_put_cell(terminal, STYLE_PLAIN, width, detail->name);
        terminal_put(terminal, STYLE_DIM, " %s", time);
    }
    if (is_awaited)
        terminal_put(terminal, STYLE_DIM, "%s %s waited for it", shown ? ";" : " ", waiter->name);
}

static void print_parties(struct terminal *terminal, const struct account *account,
                          struct rows rows)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    int width = 0;
    FOR_EACH(const struct party, party, account->parties) {
        if (!rows_admit(rows, names->len, party->time / account->length))
            break;
        g_ptr_array_add(names, party_name(account->study, party));
        width = MAX(width, terminal_text_width(names->pdata[names->len - 1]));
    }
    for (size_t i = 0; i < names->len; i++) {
        const struct party *party = &g_array_index(account->parties, struct party, i);
        terminal_put_time(terminal, STYLE_PLAIN, party->time);
        terminal_put(terminal, STYLE_PLAIN, "  ");
        terminal_put_cell(terminal, STYLE_BOLD, MIN(width, WIDEST_NAME), names->pdata[i]);
        put_details(terminal, party);
        terminal_end_line(terminal);
    }
}

static void print_causes(struct terminal *terminal, const struct account *account)
{
    g_autoptr(GArray) causes = largest_first(account->causes);
    size_t shown = 0;
    FOR_EACH(const struct share, cause, causes) {
        if (cause->time < LEAST_DETAIL_SHARE * account->length || shown == DETAILS)
            break;
        g_autofree char *time = text_from_milliseconds(cause->time);
        if (shown++) {
            terminal_put(terminal, STYLE_YELLOW, ", %s %s", time, cause->name);
        } else {
            terminal_put_time(terminal, STYLE_YELLOW, cause->time);
            terminal_put(terminal, STYLE_YELLOW, "  of it was %s", cause->name);
        }
    }
    if (shown)
        terminal_end_line(terminal);
}

void print_path(struct terminal *terminal, const struct study *study, struct rows rows)
{
    const struct profile *profile = study->profile;
    g_autoptr(GArray) parties = array_of(struct party);
    g_autofree uint32_t *party_of = g_new0(uint32_t, profile->threads->len + 1);
    g_autoptr(GHashTable) causes = create_shares();
    struct account account = {study, parties, party_of, causes};
    form_parties(&account);
    for (uint32_t i = 0; i < profile->threads->len; i++) {
        if (profile_thread_at(profile, i)->legs)
            add_thread(&account, i);
    }
    hotspots_sort(parties, offsetof(struct party, time));
    if (account.length > 0) {
        g_autofree char *length = text_from_milliseconds(account.length);
        terminal_end_line(terminal);
        terminal_put(terminal, STYLE_BOLD, "Critical path: %s%s, %.0f%% explained", length,
                     profile->meta.is_path_fixed ? " in this selection" : "",
                     floor(100 * account.explained / account.length + 1e-6));
        terminal_end_line(terminal);
        print_parties(terminal, &account, rows);
        print_causes(terminal, &account);
    }
    FOR_EACH(struct party, party, parties) {
        g_hash_table_unref(party->commands);
        g_hash_table_unref(party->functions);
        g_hash_table_unref(party->waiters);
    }
}
