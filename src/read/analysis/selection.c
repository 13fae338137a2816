#include "read/analysis/selection.h"

#include <math.h>

#include "common/base/error.h"
#include "common/base/text.h"
#include "read/profile/copy.h"
#include "read/profile/origin.h"
#include "read/profile/scrub.h"

struct selection selection_of_everything(void)
{
    return (struct selection){.states = ALL_STATES, .window = {-INFINITY, INFINITY}};
}

void selection_clear(struct selection *selection)
{
    g_strfreev(selection->processes);
    g_strfreev(selection->threads);
}

bool selection_cuts_time(const struct selection *selection)
{
    return isfinite(selection->window.start) || isfinite(selection->window.end);
}

bool selection_is_everything(const struct selection *selection)
{
    return !selection->processes && !selection->threads && selection->states == ALL_STATES &&
           !selection_cuts_time(selection);
}

static bool matches_text(char **patterns, const char *text)
{
    g_autofree char *folded = g_utf8_casefold(text ? text : "", -1);
    for (; *patterns; patterns++) {
        g_autofree char *valid = g_utf8_make_valid(*patterns, -1);
        g_autofree char *pattern = g_utf8_casefold(valid, -1);
        if (g_pattern_match_simple(pattern, folded))
            return true;
    }
    return false;
}

static bool matches(char **patterns, int32_t id, const char *name)
{
    char numeral[16];
    g_snprintf(numeral, sizeof numeral, "%d", id);
    return !patterns || g_strv_contains((const char **)patterns, numeral) ||
           matches_text(patterns, name);
}

static bool matches_process(char **patterns, const struct profile_process *process)
{
    if (matches(patterns, process->pid, process->name) ||
        g_strv_contains((const char **)patterns, process->id))
        return true;
    g_autofree char *untagged = process_untagged_name(process);
    return matches_text(patterns, untagged);
}

static bool fail_to_match(const char *kind, char **patterns, GError **error)
{
    g_autofree char *list = g_strjoinv(",", patterns);
    return fail(error, "no %s matches '%s' (give an id or a whole name; * is a wildcard)", kind,
                list);
}

static bool check_selection(const struct profile *profile, const struct selection *selection,
                            GError **error)
{
    if (selection->states != ALL_STATES && !profile->meta.has_states)
        return fail(error, "it has no thread states to select by: Setae did not record it");
    double duration = profile_lifetime(profile, NAN, NAN);
    if (selection->window.start > 0 && selection->window.start >= duration) {
        g_autofree char *length = text_from_milliseconds(duration);
        return fail(error, "it is only %s long, so nothing lies after --from", length);
    }
    return true;
}

/* Returns false, with the filter that left nothing. */
static bool copy_threads(struct profile_copy *copy, const struct selection *selection,
                         GError **error)
{
    const struct profile *from = copy->from;
    g_autofree bool *is_kept = g_new0(bool, from->threads->len + 1);
    g_autofree bool *has_thread = g_new0(bool, from->processes->len + 1);
    bool found_process = false, found_thread = false;
    g_autoptr(GHashTable) hidden_tids = copy->hidden_tids = g_hash_table_new(NULL, NULL);
    FOR_EACH(const struct profile_thread, thread, from->threads)
        g_hash_table_add(hidden_tids, GINT_TO_POINTER(thread->tid));
    for (uint32_t i = 0; i < from->threads->len; i++) {
        const struct profile_thread *thread = profile_thread_at(from, i);
        if (!matches_process(selection->processes, profile_process_at(from, thread->process)))
            continue;
        found_process = true;
        if (!matches(selection->threads, thread->tid, thread->name))
            continue;
        found_thread = true;
        is_kept[i] = !(thread->end <= copy->window.start || thread->start >= copy->window.end);
        has_thread[thread->process] |= is_kept[i];
        g_hash_table_remove(hidden_tids, GINT_TO_POINTER(thread->tid));
    }
    if (selection->processes && !found_process)
        return fail_to_match("process", selection->processes, error);
    if (selection->threads && !found_thread)
        return fail_to_match("thread", selection->threads, error);

    g_autofree uint32_t *processes = g_new0(uint32_t, from->processes->len + 1);
    for (uint32_t i = 0; i < from->processes->len; i++) {
        if (!has_thread[i])
            continue;
        processes[i] = profile_copy_process(copy, i);
        profile_process_at(copy->to, processes[i])->id =
            profile_intern(copy->to, profile_process_at(from, i)->id);
    }
    for (uint32_t i = 0; i < from->threads->len; i++) {
        const struct profile_thread *thread = profile_thread_at(from, i);
        if (is_kept[i])
            profile_copy_thread(copy, thread, processes[thread->process]);
    }
    return copy->to->threads->len || fail(error, "no selected thread was alive in that time");
}

static bool is_about_kept_task(const struct profile *part, const struct profile_finding *finding)
{
    FOR_EACH(const struct profile_thread, thread, part->threads) {
        if ((!finding->pid || finding->pid == profile_process_at(part, thread->process)->pid) &&
            (!finding->tid || finding->tid == thread->tid))
            return true;
    }
    return false;
}

/* A finding has no times of its own, so it says when it covers more than the profile does. */
static void copy_findings(struct profile *part, const struct profile *whole, bool is_cut)
{
    FOR_EACH(const struct profile_finding, original, whole->findings) {
        struct profile_finding finding = *original;
        static const char note[] = " (in the whole recording)";
        bool needs_note = is_cut && !g_str_has_suffix(finding.text, note);
        g_autofree char *text = g_strconcat(finding.text, needs_note ? note : "", NULL);
        finding.text = text;
        if (is_about_kept_task(part, &finding))
            profile_add_finding(part, &finding);
    }
}

struct profile *profile_select(const struct profile *profile, const struct selection *selection,
                               GError **error)
{
    if (!check_selection(profile, selection, error))
        return NULL;
    g_autoptr(Profile) part = profile_create();
    g_auto(ProfileCopy) copy;
    profile_copy_init(&copy, part, profile);
    copy.states = selection->states;
    copy.window = (struct profile_range){profile->meta.start + selection->window.start,
                                         profile->meta.start + selection->window.end};
    profile_copy_meta(&copy);
    if (!copy_threads(&copy, selection, error))
        return NULL;
    profile_settle_main_threads(part);
    if (selection->is_for_report || !selection_cuts_time(selection))
        copy_findings(part, profile, selection_cuts_time(selection));
    profile_scrub(part, profile);
    return g_steal_pointer(&part);
}
