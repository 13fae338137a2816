#include "read/findings/evidence.h"

#include <math.h>

#include "common/base/cpu_list.h"
#include "read/history_decoder/tasks.h"
#include "read/profile/findings.h"

#define RIVALS_NAMED 3  /* inside the recording, and as many outside it */
#define RIVAL_SHARE 0.1 /* of one CPU */
#define IDLE_SHARE 0.8
/* Uses are sorted in batches: to sort them all at once would take as much memory again. */
#define BATCH 32768

/* Someone had `share` of a CPU, or the CPU was idle for that share. */
struct use {
    uint64_t start, end;
    const void *user;
    float share;
    int cpu; /* -1 if unknown */
};

struct uses {
    Column *list; /* each batch by start, once it is full or the last */
    uint64_t longest;
};

struct outsider {
    const char *name;
    int32_t pid;
    double tally;
};

struct evidence {
    struct past *past;
    struct uses by_threads, by_outsiders, idleness;
    GHashTable *outsiders; /* by name and pid */
    double *tallies;       /* scratch, by a thread's number */
    struct steal steal;
};

struct evidence *evidence_create(struct past *past)
{
    Keeper *keeper = past->keeper;
    return kept_struct(keeper, struct evidence, past, {kept_column(keeper, struct use)},
                       {kept_column(keeper, struct use)}, {kept_column(keeper, struct use)},
                       kept_table(keeper, g_str_hash, g_str_equal, g_free, g_free));
}

DEFINE_ORDER(compare_starts, struct use, COMPARE(a->start, b->start))

static void sort_last_batch(struct uses *uses)
{
    size_t first = (size_t)excess(uses->list->len, 1) / BATCH * BATCH;
    if (uses->list->len)
        qsort(&g_array_index(uses->list, struct use, first), uses->list->len - first,
              sizeof(struct use), compare_starts);
}

/* Uses are kept short, which bounds how far back a search must look. */
static void add_use(struct uses *uses, struct use use)
{
    struct use *last = column_last(uses->list);
    if (last && last->user == use.user && last->cpu == use.cpu && last->share == use.share &&
        last->end == use.start && use.end - last->start <= PLACEMENT_ERROR) {
        use.start = last->start;
        *last = use;
    } else {
        if (uses->list->len % BATCH == 0)
            sort_last_batch(uses);
        column_append(uses->list, &use);
    }
    uses->longest = MAX(uses->longest, use.end - use.start);
}

void evidence_note_stretch(struct evidence *evidence, const struct past_thread *thread,
                           const struct past_stretch *stretch)
{
    if (stretch->activity == ACTIVITY_RUNNING)
        add_use(&evidence->by_threads,
                (struct use){stretch->start, stretch->end, thread, 1, stretch->cpu});
}

/* A thread that is left out of the profile had the CPU all the same. */
static void note_if_left_out(struct evidence *evidence, const struct entry_stretch *entry)
{
    const struct past_thread *thread = past_any_thread(evidence->past, entry->thread);
    uint64_t end = entry->start + entry->duration;
    if (thread && thread->index == PROFILE_NONE && end > entry->start)
        add_use(&evidence->by_threads, (struct use){entry->start, end, thread, 1, entry->cpu});
}

static bool is_share(float value)
{
    return value >= 0 && value <= 1;
}

static void note_load(struct evidence *evidence, const struct entry_cpu_load *load)
{
    const struct past *past = evidence->past;
    uint64_t duration = excess(MIN(load->end, past->end), MAX(load->start, past->begin));
    if (!duration || load->cpu < 0 || load->cpu >= CPU_SETSIZE || !is_share(load->idle) ||
        !is_share(load->steal))
        return;
    add_use(&evidence->idleness, (struct use){load->start, load->end, NULL, load->idle, load->cpu});
    evidence->steal.stolen += (double)duration * load->steal;
    evidence->steal.wanted += (double)duration * (1 - load->idle);
}

static void note_outsider(struct evidence *evidence, const struct entry_outsider *entry)
{
    const char *name = past_string(evidence->past, entry->name);
    if (!name || entry->end <= entry->start)
        return;
    g_autofree char *key = g_strdup_printf("%d %s", entry->pid, name);
    struct outsider *outsider = g_hash_table_lookup(evidence->outsiders, key);
    if (!outsider) {
        outsider = g_memdup2(&(struct outsider){name, entry->pid}, sizeof *outsider);
        g_hash_table_insert(evidence->outsiders, g_steal_pointer(&key), outsider);
    }
    float share = (double)entry->run_time / (entry->end - entry->start);
    add_use(&evidence->by_outsiders,
            (struct use){entry->start, entry->end, outsider, share, entry->cpu});
}

void evidence_read(struct evidence *evidence, const struct entry_header *entry)
{
    if (entry->type == ENTRY_CPU_LOAD)
        note_load(evidence, (const void *)entry);
    else if (entry->type == ENTRY_OUTSIDER)
        note_outsider(evidence, (const void *)entry);
    else if (entry->type == ENTRY_STRETCH && entry->detail == ACTIVITY_RUNNING)
        note_if_left_out(evidence, (const void *)entry);
}

void evidence_finish(struct evidence *evidence)
{
    evidence->tallies =
        keep(evidence->past->keeper, g_new0(double, evidence->past->thread_list->len), g_free);
    sort_last_batch(&evidence->by_threads);
    sort_last_batch(&evidence->by_outsiders);
    sort_last_batch(&evidence->idleness);
}

struct steal evidence_steal(const struct evidence *evidence)
{
    return evidence->steal;
}

struct rival {
    double *tally;
    const struct past_thread *thread; /* or else */
    const struct outsider *outsider;
};

/* Tallies are shares of the time in question. */
struct inquiry {
    const struct past_thread *thread;
    const struct interval *times;
    size_t count;
    double duration;
    const struct event_priority *priority; /* NULL if unknown */
    cpu_set_t allowed;
    bool is_confined;
    GArray *rivals;
    double *tallies;
    double idle[CPU_SETSIZE], measured[CPU_SETSIZE];
};

typedef void use_visitor(struct inquiry *inquiry, const struct use *use, double overlap);

static void visit_uses(struct inquiry *inquiry, const struct uses *uses, use_visitor *visit)
{
    for (size_t first = 0; first < uses->list->len; first += BATCH) {
        const struct use *list = &g_array_index(uses->list, struct use, first);
        size_t count = MIN(uses->list->len - first, BATCH);
        const struct interval *time = inquiry->times, *end = time + inquiry->count;
        time += COUNT_WHILE(i, inquiry->count, time[i].end <= list->start);
        for (; time < end && time->start < list[count - 1].start + uses->longest; time++) {
            size_t at = COUNT_WHILE(i, count, list[i].start < excess(time->start, uses->longest));
            for (; at < count && list[at].start < time->end; scratch_pass(++at, sizeof *list)) {
                uint64_t overlap =
                    excess(MIN(list[at].end, time->end), MAX(list[at].start, time->start));
                if (overlap)
                    visit(inquiry, &list[at], overlap / inquiry->duration);
            }
        }
    }
}

static void count_rival(struct inquiry *inquiry, const struct use *use, double overlap,
                        struct rival rival)
{
    bool competes =
        !inquiry->is_confined || (use->cpu >= 0 && CPU_ISSET(use->cpu, &inquiry->allowed));
    if (!competes || rival.thread == inquiry->thread || !(overlap * use->share > 0))
        return;
    if (*rival.tally == 0)
        g_array_append_val(inquiry->rivals, rival);
    *rival.tally += overlap * use->share;
}

static void count_thread(struct inquiry *inquiry, const struct use *use, double overlap)
{
    const struct past_thread *thread = use->user;
    count_rival(inquiry, use, overlap, (struct rival){&inquiry->tallies[thread->number], thread});
}

static void count_outsider(struct inquiry *inquiry, const struct use *use, double overlap)
{
    struct outsider *outsider = (void *)use->user;
    count_rival(inquiry, use, overlap, (struct rival){&outsider->tally, NULL, outsider});
}

static void count_idle(struct inquiry *inquiry, const struct use *use, double overlap)
{
    inquiry->idle[use->cpu] += overlap * use->share;
    inquiry->measured[use->cpu] += overlap;
}

DEFINE_ORDER(compare_busiest_first, struct rival, COMPARE(*b->tally, *a->tally))

static void add_handicaps(struct profile *profile, const struct inquiry *inquiry)
{
    const struct event_priority *priority = inquiry->priority;
    if (priority->nice > 0)
        ADD_CLUE(profile, CLUE_NICE, .number = priority->nice);
    if (priority->policy == SCHED_IDLE || priority->policy == SCHED_BATCH)
        ADD_CLUE(profile, CLUE_POLICY, .name = policy_name(priority->policy));
    if (inquiry->is_confined)
        ADD_CLUE(profile, CLUE_ALLOWED_CPUS, .name = priority->cpus, CPU_COUNT(&inquiry->allowed));
}

/* Clears the tallies. */
static void add_rivals(struct profile *profile, struct inquiry *inquiry)
{
    double total = 0, rest = 0;
    unsigned named[2] = {0}, others = 0;
    g_array_sort(inquiry->rivals, compare_busiest_first);
    FOR_EACH(const struct rival, rival, inquiry->rivals) {
        if (*rival->tally < RIVAL_SHARE || named[!rival->thread]++ >= RIVALS_NAMED) {
            rest += *rival->tally;
            others++;
        } else if (rival->thread) {
            ADD_CLUE(profile, CLUE_RIVAL, rival->thread->index);
        } else {
            ADD_CLUE(profile, CLUE_OUTSIDER, .name = rival->outsider->name, rival->outsider->pid);
        }
        total += *rival->tally;
        *rival->tally = 0;
    }
    if (rest >= RIVAL_SHARE)
        ADD_CLUE(profile, CLUE_OTHER_RIVALS, .number = others);
    double cpus = inquiry->is_confined ? CPU_COUNT(&inquiry->allowed) : profile->meta.logical_cpus;
    if (total >= cpus / 2)
        ADD_CLUE(profile, CLUE_CPUS_BUSY);
}

static double idle_share(const struct inquiry *inquiry, int cpu)
{
    return inquiry->measured[cpu] >= 0.5 ? inquiry->idle[cpu] / inquiry->measured[cpu] : 0;
}

static void add_idle_cpus(struct profile *profile, const struct inquiry *inquiry)
{
    cpu_set_t idle;
    CPU_ZERO(&idle);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (idle_share(inquiry, cpu) >= IDLE_SHARE)
            CPU_SET(cpu, &idle);
    }
    g_autofree char *list = cpu_list_format(&idle);
    if (*list)
        ADD_CLUE(profile, CLUE_IDLE_CPUS, .name = list, CPU_COUNT(&idle));
}

static void begin_inquiry(struct inquiry *inquiry, const struct evidence *evidence)
{
    const struct interval *times = inquiry->times, *longest = times;
    for (const struct interval *time = times; time < times + inquiry->count; time++) {
        inquiry->duration += time->end - time->start;
        longest = time->end - time->start > longest->end - longest->start ? time : longest;
    }
    inquiry->priority =
        past_thread_priority(inquiry->thread, longest->start + (longest->end - longest->start) / 2);
    if (inquiry->priority)
        cpu_list_parse(inquiry->priority->cpus, &inquiry->allowed);
    int allowed = CPU_COUNT(&inquiry->allowed);
    inquiry->is_confined = allowed && allowed < evidence->past->profile->meta.logical_cpus;
    visit_uses(inquiry, &evidence->idleness, count_idle);
}

void evidence_explain(struct evidence *evidence, const struct past_thread *thread,
                      const struct interval *times, size_t count)
{
    struct profile *profile = evidence->past->profile;
    g_autoptr(GArray) rivals = array_of(struct rival);
    struct inquiry inquiry = {thread, times, count, .rivals = rivals, .tallies = evidence->tallies};
    begin_inquiry(&inquiry, evidence);
    visit_uses(&inquiry, &evidence->by_threads, count_thread);
    visit_uses(&inquiry, &evidence->by_outsiders, count_outsider);
    if (inquiry.priority)
        add_handicaps(profile, &inquiry);
    add_rivals(profile, &inquiry);
    add_idle_cpus(profile, &inquiry);
}

double evidence_spare_cpus(struct evidence *evidence, const struct past_thread *thread,
                           const struct interval *times, size_t count)
{
    struct inquiry inquiry = {thread, times, count};
    begin_inquiry(&inquiry, evidence);
    double spare = 0;
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (!inquiry.is_confined || CPU_ISSET(cpu, &inquiry.allowed))
            spare += idle_share(&inquiry, cpu);
    }
    return spare;
}
