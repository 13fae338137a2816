#include "read/transform/merge.h"

#include <math.h>

#include "common/base/error.h"
#include "read/answer/ranks.h"
#include "read/profile/copy.h"
#include "read/profile/findings.h"
#include "read/profile/origin.h"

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
    merged->sample_period = fmax(merged->sample_period, part->sample_period);
    merged->dropped_records += part->dropped_records;
    merged->dropped_markers += part->dropped_markers;
    keep_shared_text(&merged->command, part->command);
    keep_shared_text(&merged->engine, part->engine);
    keep_shared_text(&merged->host, part->host);
    keep_shared_text(&merged->os, part->os);
    keep_shared_text(&merged->cpu_name, part->cpu_name);
    merged->rank = merged->segment = NAN;
    if (!merged->host)
        merged->physical_cpus = merged->logical_cpus = merged->usable_cpus = NAN;
}

/* What outlived its own recording must not seem to last as long as the longest. */
static double end_within(const struct profile_copy *copy, double end)
{
    return isnan(end) ? copy->from->meta.end + copy->shift : end;
}

static void copy_findings(struct profile_copy *copy, const uint32_t *places)
{
    GArray *findings = copy->to->findings;
    unsigned first = findings->len;
    profile_copy_findings(copy, places);
    g_autofree char *origin = origin_text(copy->from->meta.host, copy->from->meta.rank);
    for (unsigned i = findings->len; i-- > first;) {
        struct profile_finding *finding = profile_finding_at(copy->to, i);
        if (finding->kind == FINDING_SLOWEST_RANK)
            g_array_remove_index(findings, i);
        else if (!finding->origin && *origin)
            finding->origin = profile_intern(copy->to, origin);
    }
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
    copy_findings(copy, places);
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
    ADD_CLUE(merged, CLUE_RANK, .name = slowest->host, slowest->rank, slowest->outside_mpi);
    ADD_CLUE(merged, CLUE_MEDIAN_RANK, .number = ranks->len, median->outside_mpi);
    if (uses_mpi)
        ADD_CLUE(merged, CLUE_OUTSIDE_MPI);
    struct profile_finding finding = {FINDING_SLOWEST_RANK,
                                      .ms = slowest->outside_mpi - median->outside_mpi};
    FOR_EACH(const struct profile_process, process, merged->processes) {
        if (!finding.pid && process->rank == slowest->rank && process->host == slowest->host) {
            finding.pid = process->pid;
            finding.process = process->id;
        }
    }
    /* It goes first, ahead of what each rank found on its own. */
    profile_add_finding(merged, finding);
    finding = g_array_index(merged->findings, struct profile_finding, merged->findings->len - 1);
    g_array_prepend_val(g_array_set_size(merged->findings, merged->findings->len - 1), finding);
}
