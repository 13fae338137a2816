#include "read/transform/merge.h"

#include <math.h>

#include "common/base/error.h"
#include "common/base/text.h"
#include "read/answer/ranks.h"
#include "read/profile/copy.h"
#include "read/profile/origin.h"

#define SLOWEST_RANK "slowest-rank"

/* What the parts do not agree on is not true of the whole. */
static void keep_shared_text(const char **merged, const char *part)
{
    if (g_strcmp0(*merged, part) != 0)
        *merged = NULL;
}

static void merge_meta(struct profile_meta *merged, const struct profile_meta *part, double shift)
{
    merged->start = fmin(merged->start, part->start + shift);
    merged->end = fmax(merged->end, part->end + shift);
    merged->interval = fmin(merged->interval, part->interval);
    merged->dropped_records += part->dropped_records;
    merged->dropped_markers += part->dropped_markers;
    keep_shared_text(&merged->command, part->command);
    keep_shared_text(&merged->engine, part->engine);
    keep_shared_text(&merged->host, part->host);
    keep_shared_text(&merged->os, part->os);
    keep_shared_text(&merged->cpu_name, part->cpu_name);
    merged->rank = merged->segment = NAN;
    if (!merged->host)
        merged->physical_cpus = merged->logical_cpus = NAN;
}

/* What outlived its own recording must not seem to last as long as the longest. */
static double end_within(const struct profile_copy *copy, double end)
{
    return isnan(end) ? copy->from->meta.end + copy->shift : end;
}

static void copy_tasks(struct profile_copy *copy)
{
    struct profile *merged = copy->to;
    const struct profile *part = copy->from;
    uint32_t first = merged->processes->len;
    double start = part->meta.start + copy->shift;
    for (uint32_t i = 0; i < part->processes->len; i++) {
        uint32_t index = profile_copy_process(copy, i);
        struct profile_process *process = profile_process_at(merged, index);
        process->host = process->host ? process->host : profile_intern(merged, part->meta.host);
        process->rank = isnan(process->rank) ? part->meta.rank : process->rank;
        process->start = fmax(process->start, start);
        process->end = end_within(copy, process->end);
        g_autofree char *name = process_tagged_name(process);
        process->name = profile_intern(merged, name);
    }
    g_autofree uint32_t *places = g_new(uint32_t, part->threads->len + 1);
    for (uint32_t i = 0; i < part->threads->len; i++) {
        const struct profile_thread *original = profile_thread_at(part, i);
        places[i] = profile_copy_thread(copy, original, first + original->process);
        struct profile_thread *thread = profile_thread_at(merged, places[i]);
        /* The path leads to the first process. */
        if (first)
            g_clear_pointer(&thread->legs, g_array_unref);
        thread->start = fmax(thread->start, start);
        thread->end = end_within(copy, thread->end);
    }
    profile_copy_wakers(copy, places);
}

/* The part's processes are the last of the merged profile's. */
static const char *merged_id(const struct profile *merged, const struct profile *part,
                             const struct profile_finding *finding)
{
    uint32_t first = merged->processes->len - part->processes->len;
    FOR_EACH(const struct profile_thread, thread, part->threads) {
        if (finding->pid && finding_is_about(part, finding, thread))
            return profile_process_at(merged, first + thread->process)->id;
    }
    return NULL;
}

static void copy_findings(struct profile *merged, const struct profile *part)
{
    g_autofree char *origin = origin_text(part->meta.host, part->meta.rank);
    FOR_EACH(const struct profile_finding, original, part->findings) {
        struct profile_finding finding = *original;
        g_autofree char *text = g_strconcat(origin, *origin ? ": " : "", finding.text, NULL);
        finding.text = text;
        finding.process = merged_id(merged, part, original);
        if (!g_str_equal(finding.kind, SLOWEST_RANK))
            profile_add_finding(merged, &finding);
    }
}

/* The others describe one part's machine or recording, and would be untrue of the whole. */
static void keep_shared_facts(struct profile *merged, const struct profile *part)
{
    for (size_t i = merged->facts->len; i-- > 0;) {
        const struct profile_fact *fact = &g_array_index(merged->facts, struct profile_fact, i);
        bool is_shared = false;
        FOR_EACH(const struct profile_fact, other, part->facts)
            is_shared |=
                g_str_equal(fact->label, other->label) && g_str_equal(fact->value, other->value);
        if (!is_shared)
            g_array_remove_index(merged->facts, i);
    }
}

bool merge_add(struct profile *merged, const struct profile *part, enum alignment alignment,
               GError **error)
{
    bool is_first = !merged->processes->len;
    if (!is_first && part->meta.has_states != merged->meta.has_states)
        return fail(error,
                    "Setae's profiles and Firefox's cannot be mixed: only one kind has states");
    if (alignment == ALIGN_CLOCK && !(part->meta.start_time > 0))
        return fail(error, "it does not say when it started (try --align start)");

    g_auto(ProfileCopy) copy;
    profile_copy_init(&copy, merged, part);
    if (is_first) {
        profile_copy_meta(&copy);
    } else {
        copy.shift = alignment == ALIGN_CLOCK ? part->meta.start_time - merged->meta.start_time
                                              : merged->meta.start - part->meta.start;
        merge_meta(&merged->meta, &part->meta, copy.shift);
        keep_shared_facts(merged, part);
        g_array_set_size(merged->pauses, 0); /* they would apply to every part's threads */
    }
    copy_tasks(&copy);
    copy_findings(merged, part);
    return true;
}

void merge_name_slowest_rank(struct profile *merged)
{
    g_autoptr(GArray) ranks = rank_times(merged);
    if (ranks->len < 2)
        return;
    const struct rank_times *slowest = &g_array_index(ranks, struct rank_times, 0);
    const struct rank_times *median = &g_array_index(ranks, struct rank_times, ranks->len / 2);
    bool uses_mpi = false;
    FOR_EACH(const struct rank_times, rank, ranks)
        uses_mpi |= rank->in_mpi > 0;
    g_autofree char *own = text_from_milliseconds(slowest->outside_mpi);
    g_autofree char *usual = text_from_milliseconds(median->outside_mpi);
    g_autofree char *text = g_strdup_printf(
        "rank %.0f%s%s is the slowest of %u: it took %s%s, and the %s rank %s.", slowest->rank,
        slowest->host ? " on " : "", slowest->host ? slowest->host : "", ranks->len, own,
        uses_mpi ? " outside MPI calls" : "", ranks->len == 2 ? "other" : "median", usual);
    struct profile_finding finding = {
        SLOWEST_RANK, .ms = slowest->outside_mpi - median->outside_mpi, .text = text};
    FOR_EACH(const struct profile_process, process, merged->processes) {
        if (!finding.pid && process->rank == slowest->rank && process->host == slowest->host) {
            finding.pid = process->pid;
            finding.process = process->id;
        }
    }
    /* It goes first, ahead of what each rank found on its own. */
    profile_add_finding(merged, &finding);
    finding = g_array_index(merged->findings, struct profile_finding, merged->findings->len - 1);
    g_array_prepend_val(g_array_set_size(merged->findings, merged->findings->len - 1), finding);
}
