#include "read/profile/wording.h"

#include "common/base/text.h"
#include "read/profile/allocations.h"
#include "read/profile/origin.h"
#include "read/profile/scripts.h"

struct sentence {
    const struct profile *profile;
    const struct profile_finding *finding; /* NULL for a marker's value */
    const struct profile_clue *clues, *end;
    GString *text;
    Keeper *pieces; /* freed with the sentence */
};

#define SAY(sentence, ...) g_string_append_printf((sentence)->text, __VA_ARGS__)
/* Declares `clue`. */
#define FOR_EACH_CLUE(sentence) \
    for (const struct profile_clue *clue = (sentence)->clues; clue != (sentence)->end; clue++)

/* The first of a kind, or else an empty one. */
static const struct profile_clue *find(const struct sentence *s, enum clue_kind kind)
{
    static const struct profile_clue none = {CLUE_UNKNOWN, PROFILE_NONE, ""};
    FOR_EACH_CLUE(s) {
        if (clue->kind == kind)
            return clue;
    }
    return &none;
}

static bool has(const struct sentence *s, enum clue_kind kind)
{
    return find(s, kind)->kind == kind;
}

static const char *piece(struct sentence *s, char *text)
{
    return keep(s->pieces, text, g_free);
}

static const char *duration(struct sentence *s, double milliseconds)
{
    return piece(s, text_from_milliseconds(milliseconds));
}

static const char *time_in(struct sentence *s, enum clue_kind kind)
{
    return duration(s, find(s, kind)->amount);
}

static const char *bytes_in(struct sentence *s, enum clue_kind kind)
{
    return piece(s, text_from_bytes(find(s, kind)->amount));
}

static const char *who(struct sentence *s, const struct profile_clue *clue)
{
    return piece(s, thread_title(s->profile, clue->thread));
}

static const char *plural(const struct profile_clue *clue)
{
    return clue->number == 1 ? "" : "s";
}

char *thread_title(const struct profile *profile, uint32_t index)
{
    if (index == PROFILE_NONE)
        return g_strdup("another thread");
    const struct profile_thread *thread = profile_thread_at(profile, index);
    const struct profile_process *process = profile_process_at(profile, thread->process);
    g_autofree char *name = process_untagged_name(process);
    return thread->tid == process->pid
               ? g_strdup_printf("%s (%d)", name, thread->tid)
               : g_strdup_printf("%s (%d, a thread of %s)", thread->name, thread->tid, name);
}

static char *word_handicap(G_GNUC_UNUSED struct sentence *s, const struct profile_clue *clue)
{
    switch (clue->kind) {
    case CLUE_NICE:
        return g_strdup_printf("runs at nice %.0f", clue->number);
    case CLUE_POLICY:
        return g_strdup_printf("has the %s policy", clue->name);
    case CLUE_ALLOWED_CPUS:
        return g_strdup_printf("may use only CPU%s %s", plural(clue), clue->name);
    default:
        return NULL;
    }
}

/* Those that have no names are counted at the first of them. */
static char *word_left_out(struct sentence *s, const struct profile_clue *first)
{
    unsigned count = 0;
    FOR_EACH_CLUE(s) {
        if (clue->kind == CLUE_RIVAL && clue->thread == PROFILE_NONE && !count++ && clue != first)
            return NULL;
    }
    return count == 1 ? thread_title(s->profile, PROFILE_NONE)
                      : g_strdup_printf("%u other threads", count);
}

static char *word_rival(struct sentence *s, const struct profile_clue *clue)
{
    switch (clue->kind) {
    case CLUE_RIVAL:
        return clue->thread == PROFILE_NONE ? word_left_out(s, clue)
                                            : thread_title(s->profile, clue->thread);
    case CLUE_OUTSIDER:
        return g_strdup_printf("%s (%.0f, outside the recording)", clue->name, clue->number);
    case CLUE_OTHER_RIVALS:
        return g_strdup_printf("%.0f other task%s", clue->number, plural(clue));
    default:
        return NULL;
    }
}

/* "a", "a and b", "a, b and c"; or NULL. `word` gives NULL for a clue that is not of the list. */
static const char *list_of(struct sentence *s,
                           char *(*word)(struct sentence *, const struct profile_clue *))
{
    g_autoptr(GString) list = g_string_new(NULL);
    const char *last = NULL;
    FOR_EACH_CLUE(s) {
        const char *item = piece(s, word(s, clue));
        if (item && last)
            g_string_append_printf(list, "%s%s", list->len ? ", " : "", last);
        last = item ?: last;
    }
    return list->len ? piece(s, g_strconcat(list->str, " and ", last, NULL)) : last;
}

static void word_starvation(struct sentence *s)
{
    const char *handicaps = list_of(s, word_handicap), *rivals = list_of(s, word_rival);
    const char *separator = handicaps ? "; " : "";
    bool is_busy = has(s, CLUE_CPUS_BUSY);
    if (handicaps)
        SAY(s, "it %s", handicaps);
    if (!rivals)
        SAY(s, "%swho had the CPU instead was not seen", separator);
    else if (has(s, CLUE_ALLOWED_CPUS))
        SAY(s, ", which %s %s", rivals, is_busy ? "kept busy" : "also used");
    else
        SAY(s, "%s%s %s", separator, rivals, is_busy ? "kept the CPUs busy" : "ran meanwhile");
    const struct profile_clue *idle = find(s, CLUE_IDLE_CPUS);
    if (idle->number)
        SAY(s, "; CPU%s %s %s idle", plural(idle), idle->name, idle->number == 1 ? "was" : "were");
}

/* Why a thread was kept from the CPU. */
static void word_gap(struct sentence *s)
{
    if (has(s, CLUE_DEBUGGER) || has(s, CLUE_SIGNAL))
        SAY(s, "by a %s", has(s, CLUE_DEBUGGER) ? "debugger" : "signal");
    else if (!has(s, CLUE_QUOTA))
        word_starvation(s);
    else if (!find(s, CLUE_QUOTA)->amount)
        SAY(s, "its cgroup had used up its CPU quota");
    else
        SAY(s, "its cgroup may use %s of CPU time in every %s", time_in(s, CLUE_QUOTA),
            time_in(s, CLUE_PERIOD));
}

static void word_lock_waits(struct sentence *s)
{
    bool is_first = has(s, CLUE_HOLDER);
    if (has(s, CLUE_BRIEF_WAITS))
        SAY(s, ", in brief waits such as for %s", find(s, CLUE_BRIEF_WAITS)->name);
    else
        SAY(s, ": the longest wait, %s, was for %s, held at %s by %s",
            time_in(s, CLUE_LONGEST_WAIT), find(s, CLUE_LONGEST_WAIT)->name,
            is_first ? "first" : "last", who(s, find(s, is_first ? CLUE_HOLDER : CLUE_RELEASER)));
}

static void word_loss(struct sentence *s)
{
    const char *part = piece(
        s, g_strdup_printf("for %s of %s", duration(s, s->finding->ms), time_in(s, CLUE_SUBJECT)));
    SAY(s, "%s ", who(s, find(s, CLUE_SUBJECT)));
    if (s->finding->kind == FINDING_LOCK) {
        SAY(s, "waited for locks %s", part);
        word_lock_waits(s);
    } else if (s->finding->kind == FINDING_STOPPED) {
        SAY(s, "was stopped ");
        word_gap(s);
        SAY(s, " %s", part);
    } else {
        SAY(s, "%s %s: ",
            s->finding->kind == FINDING_STARVED ? "wanted a CPU and had none" : "was throttled",
            part);
        word_gap(s);
    }
    SAY(s, ".");
    const struct profile_clue *fellows = find(s, CLUE_FELLOWS);
    if (fellows->number)
        SAY(s, " %.0f other thread%s lost %s in the same way.", fellows->number, plural(fellows),
            duration(s, fellows->amount));
}

static void word_deadlock(struct sentence *s)
{
    SAY(s, "A deadlock of %s, from %s on: %s", duration(s, s->finding->ms), time_in(s, CLUE_SINCE),
        who(s, find(s, CLUE_SUBJECT)));
    const char *joint = "", *call = "a call";
    FOR_EACH_CLUE(s) {
        if (clue->kind == CLUE_AWAITS_LOCK)
            SAY(s, "%s waits for %s, held by %s", joint, clue->name, who(s, clue));
        else if (clue->kind == CLUE_AWAITS_PIPE)
            SAY(s, "%s waits in %s on %s for %s", joint, call, clue->name, who(s, clue));
        else if (clue->kind == CLUE_AWAITS_END)
            SAY(s, "%s waits for the end of %s", joint, who(s, clue));
        joint = clue->kind >= CLUE_AWAITS_LOCK && clue->kind <= CLUE_AWAITS_END ? ", which" : joint;
        call = clue->kind == CLUE_CALL ? clue->name : "a call";
    }
    SAY(s, ".");
}

static void word_gil(struct sentence *s)
{
    const struct profile_clue *fellows = find(s, CLUE_FELLOWS), *holder = find(s, CLUE_HOLDER);
    SAY(s, "%s", who(s, find(s, CLUE_SUBJECT)));
    if (fellows->number)
        SAY(s, " and %.0f other thread%s", fellows->number, plural(fellows));
    SAY(s, " waited %s%s for Python's GIL", duration(s, s->finding->ms),
        fellows->number ? " in all" : "");
    if (has(s, CLUE_HOLDER))
        SAY(s, ". For %s of that, it was held by %s", duration(s, holder->amount), who(s, holder));
    if (has(s, CLUE_FUNCTION))
        SAY(s, ", which ran mostly in %s", find(s, CLUE_FUNCTION)->name);
    SAY(s, ".");
}

static void word_steal(struct sentence *s)
{
    SAY(s,
        "The hypervisor gave %s of this machine's CPU time to other guests, %.0f%% of what its "
        "CPUs wanted. Threads show that time as starved.",
        duration(s, s->finding->ms), 100 * find(s, CLUE_SHARE)->amount);
}

static const char *name_of_process(struct sentence *s)
{
    FOR_EACH(const struct profile_thread, thread, s->profile->threads) {
        if (finding_is_about(s->profile, s->finding, thread))
            return piece(s, process_untagged_name(profile_process_at(s->profile, thread->process)));
    }
    return "A process";
}

const char *heap_dump_advice(const char *region)
{
    if (g_strcmp0(region, FRAME_JAVA_HEAP) == 0)
        return "take a heap dump: jcmd PID GC.heap_dump FILE";
    if (g_strcmp0(region, FRAME_V8_HEAP) == 0)
        return "take a heap snapshot: node --heapsnapshot-signal=SIGUSR2";
    return NULL;
}

/* Of the process that the finding is about, by the language that it ran. NULL if it has none. */
static const char *collected_heap(const struct sentence *s)
{
    static const char *const heaps[LANGUAGE_COUNT] = {
        [LANGUAGE_JAVA] = FRAME_JAVA_HEAP, [LANGUAGE_JAVASCRIPT] = FRAME_V8_HEAP};
    const struct profile *profile = s->profile;
    FOR_EACH(const struct profile_thread, thread, profile->threads) {
        if (!profile_may_have_scripts(profile) || !finding_is_about(profile, s->finding, thread))
            continue;
        FOR_EACH(const struct profile_sample, sample, thread_timed_samples(thread)) {
            uint32_t script = profile_innermost_script(profile, sample->stack);
            if (script != PROFILE_NONE)
                return heaps[frame_language(profile, profile_leaf_frame(profile, script))];
        }
    }
    return NULL;
}

static void word_memory_growth(struct sentence *s)
{
    SAY(s, "%s (%d) grew steadily, from %s to %s resident in %s.", name_of_process(s),
        s->finding->pid, bytes_in(s, CLUE_BEFORE), bytes_in(s, CLUE_AFTER),
        time_in(s, CLUE_DURATION));
    const char *dump = has(s, CLUE_NO_HEAP) ? heap_dump_advice(collected_heap(s)) : NULL;
    if (dump)
        SAY(s, " That may be its heap warming up. To see what it keeps, %s.", dump);
    else if (has(s, CLUE_NO_HEAP))
        SAY(s, " To see what holds it, record with --memory.");
    if (has(s, CLUE_FUNCTION))
        SAY(s, " At its peak, %s held %s.", find(s, CLUE_FUNCTION)->name,
            bytes_in(s, CLUE_FUNCTION));
}

static void word_slowest_rank(struct sentence *s)
{
    const struct profile_clue *slowest = find(s, CLUE_RANK), *median = find(s, CLUE_MEDIAN_RANK);
    SAY(s, "rank %.0f%s%s is the slowest of %.0f: it took %s%s, and the %s rank %s.",
        slowest->number, *slowest->name ? " on " : "", slowest->name, median->number,
        duration(s, slowest->amount), has(s, CLUE_OUTSIDE_MPI) ? " outside MPI calls" : "",
        median->number == 2 ? "other" : "median", duration(s, median->amount));
}

static void word_throttled_sampling(struct sentence *s)
{
    SAY(s,
        "For %s the kernel took fewer samples than were asked for: it had lowered "
        "kernel.perf_event_max_sample_rate. A lower -F avoids that.",
        duration(s, s->finding->ms));
}

static void word_full_buffer(struct sentence *s)
{
    SAY(s, "The buffer had no room for");
    FOR_EACH_CLUE(s) {
        const char *joint = clue == s->clues ? "" : " and";
        if (clue->kind == CLUE_SINCE)
            SAY(s, "%s the time before %s", joint, duration(s, clue->amount));
        else
            SAY(s, "%s %.0f %s", joint, clue->number, clue->name);
    }
    SAY(s, ". A larger --buffer keeps more.");
}

static void word_lateness(struct sentence *s)
{
    SAY(s, "Setae's own recorder fell behind for %s", duration(s, s->finding->ms));
    if (find(s, CLUE_LOST)->number)
        SAY(s, " and lost %.0f records", find(s, CLUE_LOST)->number);
    SAY(s, ". Stacks may be missing there, which says nothing about the program.");
}

static void word_pieces(struct sentence *s)
{
    FOR_EACH_CLUE(s)
        SAY(s, "%s", clue_has_thread(clue) ? who(s, clue) : clue->name);
}

static char *word(const struct profile *profile, const struct profile_finding *finding,
                  struct clue_span span, void (*how)(struct sentence *))
{
    g_autoptr(Keeper) pieces = keeper_create();
    const struct profile_clue *clues = span.count ? profile_clue_at(profile, span.first) : NULL;
    struct sentence s = {
        profile, finding, clues, clues ? clues + span.count : NULL, g_string_new(NULL), pieces};
    (has(&s, CLUE_WORDS) || has(&s, CLUE_THREAD) ? word_pieces : how)(&s);
    return g_string_free(s.text, false);
}

char *clues_text(const struct profile *profile, struct clue_span clues)
{
    return word(profile, NULL, clues, word_gap);
}

char *finding_text(const struct profile *profile, const struct profile_finding *finding)
{
    static void (*const wordings[FINDING_KIND_COUNT])(struct sentence *) = {
        [FINDING_OTHER] = word_pieces,
        [FINDING_STARVED] = word_loss,
        [FINDING_THROTTLED] = word_loss,
        [FINDING_STOPPED] = word_loss,
        [FINDING_LOCK] = word_loss,
        [FINDING_DEADLOCK] = word_deadlock,
        [FINDING_GIL] = word_gil,
        [FINDING_STEAL] = word_steal,
        [FINDING_MEMORY_GROWTH] = word_memory_growth,
        [FINDING_SLOWEST_RANK] = word_slowest_rank,
        [FINDING_SAMPLING_THROTTLED] = word_throttled_sampling,
        [FINDING_BUFFER_FULL] = word_full_buffer,
        [FINDING_PROFILER_LATE] = word_lateness,
    };
    g_autofree char *text = word(profile, finding, finding->clues, wordings[finding->kind]);
    return g_strconcat(finding->origin ?: "", finding->origin ? ": " : "", text,
                       finding->is_of_whole ? " (in the whole recording)" : "", NULL);
}
