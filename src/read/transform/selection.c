#include "read/transform/selection.h"

#include <math.h>

#include "common/base/error.h"
#include "common/base/text.h"
#include "read/path/samples.h"
#include "read/path/walk.h"
#include "read/profile/copy.h"
#include "read/profile/findings.h"
#include "read/profile/origin.h"
#include "read/profile/ranges.h"

struct selection selection_of_everything(void)
{
    return (struct selection){.states = ALL_STATES, .window = {-INFINITY, INFINITY}};
}

void selection_clear(struct selection *selection)
{
    g_strfreev(selection->processes);
    g_strfreev(selection->commands);
    g_strfreev(selection->threads);
    g_strfreev(selection->markers);
}

static bool has_window(const struct selection *selection)
{
    return isfinite(selection->window.start) || isfinite(selection->window.end);
}

static bool cuts_threads_apart(const struct selection *selection)
{
    return selection->is_path || selection->markers;
}

static bool cuts_time(const struct selection *selection)
{
    return has_window(selection) || cuts_threads_apart(selection);
}

static bool picks_tasks(const struct selection *selection)
{
    return selection->processes || selection->commands || selection->threads;
}

bool selection_is_everything(const struct selection *selection)
{
    return !picks_tasks(selection) && selection->states == ALL_STATES &&
           selection->frames == FRAMES_ALL && !cuts_time(selection);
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
    if (selection->is_path && !profile_has_path(profile))
        return fail(error, "it has no critical path: it was recorded without wake edges");
    double duration = profile_lifetime(profile, NAN, NAN);
    if (selection->window.start > 0 && selection->window.start >= duration) {
        g_autofree char *length = text_from_milliseconds(duration);
        return fail(error, "it is only %s long, so nothing lies after --from", length);
    }
    return true;
}

/* By thread. Returns NULL, with the filter that left nothing. */
static bool *match_threads(const struct profile *profile, const struct selection *selection,
                           GError **error)
{
    g_autofree bool *is_matched = g_new0(bool, profile->threads->len + 1);
    bool found_process = false, found_command = false, found_thread = false;
    for (uint32_t i = 0; i < profile->threads->len; i++) {
        const struct profile_thread *thread = profile_thread_at(profile, i);
        const struct profile_process *process = profile_process_at(profile, thread->process);
        if (!matches_process(selection->processes, process))
            continue;
        found_process = true;
        if (selection->commands && !matches_text(selection->commands, process->command))
            continue;
        found_command = true;
        found_thread |= is_matched[i] = matches(selection->threads, thread->tid, thread->name);
    }
    if (!found_process)
        fail_to_match("process", selection->processes, error);
    else if (!found_command)
        fail(error, "no command line matches '%s' (it is matched whole; * is a wildcard)",
             selection->commands[0]);
    else if (!found_thread)
        fail_to_match("thread", selection->threads, error);
    return found_thread ? g_steal_pointer(&is_matched) : NULL;
}

static bool is_alive_in(const struct profile_thread *thread, struct profile_range window)
{
    return !(thread->end <= window.start || thread->start >= window.end);
}

/* A pid stands for its main thread. Of several with one id, the last that was alive is meant. */
static uint32_t find_thread(const struct profile_copy *copy, int32_t id)
{
    for (uint32_t i = copy->from->threads->len; i-- > 0;) {
        const struct profile_thread *thread = profile_thread_at(copy->from, i);
        bool is_of_pid =
            thread->is_main && profile_process_at(copy->from, thread->process)->pid == id;
        if ((thread->tid == id || is_of_pid) && is_alive_in(thread, copy->window))
            return i;
    }
    return PROFILE_NONE;
}

static void add_marker_goals(GArray *goals, const struct profile_copy *copy, char **patterns,
                             uint32_t thread)
{
    const char *name = NULL;
    bool is_wanted = false;
    FOR_EACH(const struct profile_marker, marker, profile_thread_at(copy->from, thread)->markers) {
        if (marker->name != name)
            is_wanted = matches_text(patterns, name = marker->name);
        struct profile_range range = profile_marker_range(copy->from, marker);
        struct path_goal goal = {
            thread, {fmax(range.start, copy->window.start), fmin(range.end, copy->window.end)}};
        if (is_wanted && goal.range.end > goal.range.start)
            g_array_append_val(goals, goal);
    }
}

DEFINE_ORDER(compare_longest_first, struct path_goal,
             COMPARE(b->range.end - b->range.start, a->range.end - a->range.start))

/* The selected markers, or else the selected time on the thread to which the path leads. */
static GArray *find_goals(const struct profile_copy *copy, const struct selection *selection,
                          const bool *is_matched, GError **error)
{
    uint32_t target =
        selection->path_of ? find_thread(copy, selection->path_of) : path_root_thread(copy->from);
    if (target == PROFILE_NONE) {
        fail(error, "no process or thread had the id %d in the selected time", selection->path_of);
        return NULL;
    }
    g_autoptr(GArray) goals = array_of(struct path_goal);
    if (!selection->markers)
        g_array_append_vals(goals, &(struct path_goal){target, copy->window}, 1);
    for (uint32_t i = 0; selection->markers && i < copy->from->threads->len; i++) {
        /* The threads on a marker's path can be selected without the marker's own. */
        if (selection->path_of ? i == target : selection->is_path || is_matched[i])
            add_marker_goals(goals, copy, selection->markers, i);
    }
    if (!goals->len) {
        fail(error, "no interval marker matches '%s' (give a whole name; * is a wildcard)",
             selection->markers[0]);
        return NULL;
    }
    g_array_sort(goals, compare_longest_first);
    if (selection->slowest && selection->slowest < goals->len)
        g_array_set_size(goals, selection->slowest);
    return g_steal_pointer(&goals);
}

static GPtrArray *find_legs(const struct profile *profile, const struct selection *selection,
                            const GArray *goals)
{
    bool has_own_goal = selection->path_of || selection->markers;
    if (profile_has_path(profile) && (has_own_goal || !profile->meta.is_path_fixed))
        return path_walk(profile, (void *)goals->data, goals->len);
    GPtrArray *legs = ranges_by_thread(profile);
    for (uint32_t i = 0; i < profile->threads->len; i++) {
        GArray *own = profile_thread_at(profile, i)->legs;
        ranges_at(legs, i) = own ? g_array_ref(own) : NULL;
    }
    return legs;
}

static GPtrArray *times_of_goals(const struct profile *profile, const GArray *goals)
{
    GPtrArray *times = ranges_by_thread(profile);
    FOR_EACH(const struct path_goal, goal, goals)
        ranges_add(&ranges_at(times, goal->thread), goal->range);
    for (uint32_t i = 0; i < times->len; i++)
        ranges_settle(ranges_at(times, i));
    return times;
}

static uint32_t copy_part_of_thread(struct profile_copy *copy, struct profile_thread thread,
                                    const GArray *times, bool is_path, uint32_t process)
{
    g_autoptr(Column) samples =
        is_path ? path_samples(copy->from, &thread) : samples_within(thread.samples, times);
    g_autoptr(GArray) legs = ranges_common(thread.legs, times);
    thread.samples = samples;
    thread.legs = legs;
    copy->times = times;
    uint32_t index = profile_copy_thread(copy, &thread, process);
    copy->times = NULL;
    return index;
}

/* Returns the new index of each process that has a thread to keep. */
static uint32_t *copy_processes(struct profile_copy *copy, const bool *is_kept)
{
    const struct profile *from = copy->from;
    g_autofree bool *has_thread = g_new0(bool, from->processes->len + 1);
    for (uint32_t i = 0; i < from->threads->len; i++)
        has_thread[profile_thread_at(from, i)->process] |= is_kept[i];
    uint32_t *processes = g_new0(uint32_t, from->processes->len + 1);
    for (uint32_t i = 0; i < from->processes->len; i++) {
        if (!has_thread[i])
            continue;
        processes[i] = profile_copy_process(copy, i);
        profile_process_at(copy->to, processes[i])->id =
            profile_intern(copy->to, profile_process_at(from, i)->id);
    }
    return processes;
}

static GHashTable *unmatched_tids(const struct profile *profile, const bool *is_matched)
{
    GHashTable *tids = g_hash_table_new(NULL, NULL);
    FOR_EACH(const struct profile_thread, thread, profile->threads)
        g_hash_table_add(tids, GINT_TO_POINTER(thread->tid));
    for (uint32_t i = 0; i < profile->threads->len; i++) {
        if (is_matched[i])
            g_hash_table_remove(tids, GINT_TO_POINTER(profile_thread_at(profile, i)->tid));
    }
    return tids;
}

static bool copy_threads(struct profile_copy *copy, const struct selection *selection,
                         const bool *is_matched, const GArray *goals, GError **error)
{
    const struct profile *from = copy->from;
    G_GNUC_UNUSED g_autoptr(GHashTable) hidden_tids = copy->hidden_tids =
        unmatched_tids(from, is_matched);
    g_autoptr(GPtrArray) legs = find_legs(from, selection, goals);
    g_autoptr(GPtrArray) times = selection->is_path   ? g_ptr_array_ref(legs)
                                 : selection->markers ? times_of_goals(from, goals)
                                                      : NULL;
    g_autofree bool *is_kept = g_new0(bool, from->threads->len + 1);
    for (uint32_t i = 0; i < from->threads->len; i++)
        is_kept[i] = is_matched[i] && is_alive_in(profile_thread_at(from, i), copy->window) &&
                     (!times || ranges_meet(ranges_at(times, i), copy->window));

    g_autofree uint32_t *processes = copy_processes(copy, is_kept);
    g_autofree uint32_t *places = g_new(uint32_t, from->threads->len + 1);
    for (uint32_t i = 0; i < from->threads->len; i++) {
        struct profile_thread thread = *profile_thread_at(from, i);
        thread.legs = ranges_at(legs, i);
        if (!is_kept[i])
            places[i] = PROFILE_NONE;
        else if (times)
            places[i] = copy_part_of_thread(copy, thread, ranges_at(times, i), selection->is_path,
                                            processes[thread.process]);
        else
            places[i] = profile_copy_thread(copy, &thread, processes[thread.process]);
    }
    profile_copy_wakers(copy, places);
    profile_copy_findings(copy, places);
    return copy->to->threads->len ||
           fail(error, selection->is_path ? "no selected thread is on that path"
                                          : "no selected thread was alive in that time");
}

/* A finding has no times of its own, so it covers more than a part of the time does. */
static void settle_findings(struct profile *part, const struct selection *selection)
{
    FOR_EACH(struct profile_finding, finding, part->findings)
        finding->is_of_whole |= cuts_time(selection);
    if (cuts_time(selection) && !selection->is_for_report)
        g_array_set_size(part->findings, 0);
}

/* In words that name nothing, since what was left out may be a secret. */
static void describe_filter(struct profile *part, const struct selection *selection)
{
    const char *texts[] = {
        selection->processes || selection->commands ? "some processes" : NULL,
        selection->threads ? "some threads" : NULL,
        selection->states != ALL_STATES ? "some states" : NULL,
        has_window(selection) ? "a part of the time" : NULL,
        selection->markers ? "the time inside some markers" : NULL,
        selection->is_path ? "the critical path" : NULL,
    };
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        bool is_new = texts[i];
        FOR_EACH(const struct profile_fact, fact, part->facts)
            is_new &= g_strcmp0(fact->value, texts[i]) != 0;
        if (is_new)
            profile_add_fact(part, SECTION_FILTER, "Only", "%s", texts[i]);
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
    copy.kinds = selection->frames;
    copy.window = (struct profile_range){profile->meta.start + selection->window.start,
                                         profile->meta.start + selection->window.end};
    profile_copy_meta(&copy);
    part->meta.skipped += part->meta.start - profile->meta.start;
    g_autofree bool *is_matched = match_threads(profile, selection, error);
    if (!is_matched)
        return NULL;
    g_autoptr(GArray) goals = find_goals(&copy, selection, is_matched, error);
    if (!goals || !copy_threads(&copy, selection, is_matched, goals, error))
        return NULL;
    profile_settle_main_threads(part);
    settle_findings(part, selection);
    describe_filter(part, selection);
    part->meta.is_path_fixed |= picks_tasks(selection) || cuts_threads_apart(selection);
    if (selection->is_path)
        profile_show_path_threads(part);
    profile_forget_the_rest(part, profile);
    return g_steal_pointer(&part);
}
