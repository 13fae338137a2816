#include "read/profile/findings.h"

#include "read/profile/wakes.h"

static const char *const finding_names[FINDING_KIND_COUNT + 1] = {
    [FINDING_OTHER] = "other",
    [FINDING_STARVED] = "starved",
    [FINDING_THROTTLED] = "throttled",
    [FINDING_STOPPED] = "stopped",
    [FINDING_LOCK] = "lock",
    [FINDING_DEADLOCK] = "deadlock",
    [FINDING_GIL] = "gil",
    [FINDING_STEAL] = "steal",
    [FINDING_MEMORY_GROWTH] = "memory-growth",
    [FINDING_SLOWEST_RANK] = "slowest-rank",
    [FINDING_SAMPLING_THROTTLED] = "sampling-throttled",
    [FINDING_BUFFER_FULL] = "buffer-full",
    [FINDING_PROFILER_LATE] = "profiler-late",
};

static const char *const clue_names[CLUE_KIND_COUNT + 1] = {
    [CLUE_UNKNOWN] = "unknown",
    [CLUE_THREAD] = "thread",
    [CLUE_SUBJECT] = "subject",
    [CLUE_RIVAL] = "rival",
    [CLUE_HOLDER] = "holder",
    [CLUE_RELEASER] = "releaser",
    [CLUE_AWAITS_LOCK] = "awaits-lock",
    [CLUE_AWAITS_PIPE] = "awaits-pipe",
    [CLUE_AWAITS_END] = "awaits-end",
    [CLUE_WORDS] = "words",
    [CLUE_FELLOWS] = "fellows",
    [CLUE_NICE] = "nice",
    [CLUE_POLICY] = "policy",
    [CLUE_ALLOWED_CPUS] = "allowed-cpus",
    [CLUE_IDLE_CPUS] = "idle-cpus",
    [CLUE_OUTSIDER] = "outsider",
    [CLUE_OTHER_RIVALS] = "other-rivals",
    [CLUE_CPUS_BUSY] = "cpus-busy",
    [CLUE_QUOTA] = "quota",
    [CLUE_PERIOD] = "period",
    [CLUE_DEBUGGER] = "debugger",
    [CLUE_SIGNAL] = "signal",
    [CLUE_LONGEST_WAIT] = "longest-wait",
    [CLUE_BRIEF_WAITS] = "brief-waits",
    [CLUE_CALL] = "call",
    [CLUE_FUNCTION] = "function",
    [CLUE_SINCE] = "since",
    [CLUE_DURATION] = "duration",
    [CLUE_SHARE] = "share",
    [CLUE_LOST] = "lost",
    [CLUE_BEFORE] = "before",
    [CLUE_AFTER] = "after",
    [CLUE_NO_HEAP] = "no-heap",
    [CLUE_RANK] = "rank",
    [CLUE_MEDIAN_RANK] = "median-rank",
    [CLUE_OUTSIDE_MPI] = "outside-mpi",
};

void profile_add_clue(struct profile *profile, const struct profile_clue *clue)
{
    struct profile_clue interned = *clue;
    interned.name = profile_intern(profile, clue->name ?: "");
    g_array_append_val(profile->clues, interned);
}

struct clue_span profile_take_clues(struct profile *profile)
{
    struct clue_span span = {profile->clues_taken, profile->clues->len - profile->clues_taken};
    profile->clues_taken = profile->clues->len;
    return span;
}

void profile_add_finding(struct profile *profile, struct profile_finding finding)
{
    finding.clues = profile_take_clues(profile);
    finding.process = profile_intern(profile, finding.process);
    finding.origin = profile_intern(profile, finding.origin);
    g_array_append_val(profile->findings, finding);
}

DEFINE_ORDER(compare_costliest_first, struct profile_finding, COMPARE(b->ms, a->ms))

void profile_sort_findings(struct profile *profile)
{
    g_array_sort(profile->findings, compare_costliest_first);
}

bool finding_is_about(const struct profile *profile, const struct profile_finding *finding,
                      const struct profile_thread *thread)
{
    const struct profile_process *process = profile_process_at(profile, thread->process);
    return (!finding->pid || finding->pid == process->pid) &&
           (!finding->tid || finding->tid == thread->tid) &&
           (!finding->process || finding->process == process->id);
}

const char *finding_kind_name(enum finding_kind kind)
{
    return finding_names[kind];
}

enum finding_kind finding_kind_of_name(const char *name)
{
    return value_of_name(finding_names, name);
}

const char *clue_kind_name(enum clue_kind kind)
{
    return clue_names[kind];
}

enum clue_kind clue_kind_of_name(const char *name)
{
    return value_of_name(clue_names, name);
}
