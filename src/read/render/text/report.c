#include "read/render/report.h"

#include <math.h>

#include "read/answer/gaps.h"
#include "read/answer/hotspots.h"
#include "read/answer/markers.h"
#include "read/answer/parallelism.h"
#include "read/answer/ranks.h"
#include "read/profile/call_tree.h"
#include "read/profile/origin.h"
#include "read/profile/totals.h"
#include "read/render/text/files.h"
#include "read/render/text/memory.h"
#include "read/render/text/path.h"
#include "read/render/text/processes.h"
#include "read/render/text/tree.h"
#include "read/render/text/waits.h"

#define REPORT_LINES 80
#define FEWEST_TREE_LINES 10
#define BRIEF_SHARE 0.01
/* With fewer processes, their table shows each. */
#define FEWEST_COMMANDS 8

static void print_ranks(struct terminal *terminal, const struct profile *profile, size_t limit)
{
    g_autoptr(GArray) ranks = rank_times(profile);
    if (ranks->len < 2)
        return;
    PRINT_TABLE_HEADING(terminal, "Ranks, slowest first", "non-MPI", "in MPI", "wall", "CPU");
    for (size_t i = 0; i < MIN(ranks->len, limit); i++) {
        const struct rank_times *rank = &g_array_index(ranks, struct rank_times, i);
        g_autofree char *origin = origin_text(rank->host, rank->rank);
        PUT_TIMES(terminal, rank->outside_mpi, rank->in_mpi, rank->life.end - rank->life.start,
                  rank->cpu);
        terminal_put(terminal, STYLE_PLAIN, "  %s", origin);
        terminal_end_line(terminal);
    }
    print_remainder(terminal, ranks->len, limit);
}

static void print_gaps(struct terminal *terminal, const struct profile *profile, size_t limit)
{
    g_autoptr(GArray) gaps = sample_gaps(profile);
    if (!gaps->len)
        return;
    PRINT_TABLE_HEADING(terminal, "Gaps between samples", "length", "CPU used", "at");
    for (size_t i = 0; i < MIN(gaps->len, limit); i++) {
        const struct sample_gap *gap = &g_array_index(gaps, struct sample_gap, i);
        const struct profile_process *process = profile_process_at(profile, gap->thread->process);
        PUT_TIMES(terminal, gap->length, gap->cpu, gap->start - profile->meta.start);
        terminal_put(terminal, STYLE_PLAIN, "  %s (%d)", gap->thread->name, gap->thread->tid);
        terminal_put(terminal, STYLE_DIM, "  %s", process->name);
        terminal_end_line(terminal);
    }
    print_remainder(terminal, gaps->len, limit);
    terminal_put(terminal, STYLE_PLAIN, "  ");
    terminal_put_paragraph(terminal, STYLE_DIM,
                           "With CPU use near its length, the thread ran and the sampler did not. "
                           "With little, the file cannot tell sleep from starvation.");
}

static void print_markers(struct terminal *terminal, const struct profile *profile, size_t limit,
                          bool is_brief)
{
    g_autoptr(GArray) markers = marker_statistics(profile);
    /* Other sections say more of what Setae's own markers show. */
    static const char *const own[] = {"Starved", "Throttled", "Stopped", "Exec",
                                      "Exit",    "Priority",  NULL};
    for (size_t i = markers->len; is_brief && profile->meta.has_states && i-- > 0;) {
        if (g_strv_contains(own, g_array_index(markers, struct marker_statistics, i).name))
            g_array_remove_index(markers, i);
    }
    if (!markers->len)
        return;
    PRINT_TABLE_HEADING(terminal, "Markers", "count", "total", "median", "p90", "p99", "longest");
    for (size_t i = 0; i < MIN(markers->len, limit); i++) {
        const struct marker_statistics *row = &g_array_index(markers, struct marker_statistics, i);
        terminal_put(terminal, STYLE_PLAIN, "%*zu", TIME_WIDTH, row->count);
        PUT_TIMES(terminal, row->total, row->median, row->p90, row->p99, row->longest);
        terminal_put(terminal, STYLE_PLAIN, "  %s", row->name);
        terminal_end_line(terminal);
    }
    print_remainder(terminal, markers->len, limit);
}

static void print_parallelism(struct terminal *terminal, const struct profile *profile)
{
    static const char *const bars[] = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    double cpus[PARALLELISM_BINS], most = 0, sum = 0;
    measure_parallelism(profile, cpus);
    for (int bin = 0; bin < PARALLELISM_BINS; bin++) {
        most = fmax(most, cpus[bin]);
        sum += cpus[bin];
    }
    if (profile->threads->len < 2 || most < BRIEF_SHARE || !profile->meta.has_states)
        return;
    double top = fmax(ceil(most - 0.05), 1);
    terminal_put(terminal, STYLE_PLAIN, "Busy CPUs: %.1f ", sum / PARALLELISM_BINS);
    for (int bin = 0; bin < PARALLELISM_BINS; bin++)
        terminal_put(terminal, STYLE_GREEN, "%s", bars[lround(8 * fmin(cpus[bin] / top, 1))]);
    terminal_put(terminal, STYLE_DIM, " 0 to %.0f", top);
    terminal_end_line(terminal);
}

struct command {
    uint32_t process;
    double lifetime;
};

/* A parent lasts as long as its children together, so only those without any are compared. */
static GArray *longest_commands(const struct profile *profile, bool takes_parents)
{
    g_autoptr(GHashTable) parents = g_hash_table_new(NULL, NULL);
    FOR_EACH(const struct profile_process, process, profile->processes)
        g_hash_table_add(parents, GINT_TO_POINTER(process->parent_pid));
    GArray *commands = array_of(struct command);
    for (uint32_t i = 0; i < profile->processes->len; i++) {
        const struct profile_process *process = profile_process_at(profile, i);
        struct command command = {i, profile_lifetime(profile, process->start, process->end)};
        if (process->command &&
            (takes_parents || (!isnan(process->end) &&
                               !g_hash_table_contains(parents, GINT_TO_POINTER(process->pid)))))
            g_array_append_val(commands, command);
    }
    hotspots_sort(commands, offsetof(struct command, lifetime));
    return commands;
}

static void print_commands(struct terminal *terminal, const struct study *study, size_t limit,
                           bool is_whole)
{
    const struct profile *profile = study->profile;
    g_autoptr(GArray) commands = longest_commands(profile, is_whole);
    if (commands->len < (is_whole ? 1 : FEWEST_COMMANDS))
        return;
    print_noted_heading(terminal, "Longest commands", is_whole ? NULL : "-p PID shows one in full");
    for (size_t i = 0; i < MIN(commands->len, limit); i++) {
        const struct command *command = &g_array_index(commands, struct command, i);
        const struct profile_process *process = profile_process_at(profile, command->process);
        terminal_put_time(terminal, STYLE_PLAIN, command->lifetime);
        terminal_put(terminal, STYLE_DIM, "  %7s  ", process->id);
        terminal_put_paragraph(terminal, STYLE_PLAIN,
                               is_whole ? process->command
                                        : label_at(study->labels, command->process)->text);
    }
    if (is_whole)
        print_remainder(terminal, commands->len, limit);
}

/* Of each stack's time, the share that is neither idle nor a wait for children. */
static double *find_active_shares(const struct study *study)
{
    const struct waiting *waiting = &study->waiting;
    double *shares = g_new(double, study->profile->stacks->len + 1);
    for (uint32_t i = 0; i < study->profile->stacks->len; i++) {
        double apart = waiting->weights[ROLE_IDLE][i] + waiting->weights[ROLE_PARENT][i];
        shares[i] = apart > 0 ? waiting->weights[ROLE_HELD_UP][i] /
                                    (apart + waiting->weights[ROLE_HELD_UP][i])
                              : 1;
    }
    return shares;
}

static void print_trees(struct terminal *terminal, const struct study *study,
                        const struct report_options *options, int room)
{
    const struct profile *profile = study->profile;
    bool shows_all = options->limit == SIZE_MAX;
    bool sets_apart =
        !shows_all && study->waiting.totals[ROLE_IDLE] + study->waiting.totals[ROLE_PARENT] > 0;
    g_autofree double *shares = sets_apart ? find_active_shares(study) : NULL;
    double whole = 0;
    for (uint32_t i = 0; i < profile->stacks->len; i++)
        whole += study->weights[i] * (shares ? shares[i] : 1);
    struct tree_style style = {sets_apart ? "without idle threads and waits for children" : NULL,
                               false, whole * options->least_share,
                               options->fits_tree ? MAX(room, FEWEST_TREE_LINES) : 0, !shows_all};
    if (shows_all || !options->is_inverted) {
        g_autoptr(GArray) tree = call_tree_create_partial(profile, shares, style.least);
        print_call_tree(terminal, tree, &style);
    }
    if (shows_all || options->is_inverted) {
        for (uint32_t i = 0; shares && i < profile->stacks->len; i++)
            shares[i] *= study->weights[i];
        g_autoptr(GArray) tree =
            call_tree_create_inverted(profile, shares ?: study->weights, style.least);
        style.is_inverted = true;
        print_call_tree(terminal, tree, &style);
    }
}

/* In brief, those that describe the machine and the options are left out. */
static void print_facts(struct terminal *terminal, const struct profile *profile, bool is_brief)
{
    const char *section = NULL;
    FOR_EACH(const struct profile_fact, fact, profile->facts) {
        bool is_routine =
            g_str_equal(fact->section, "Machine") ||
            (g_str_equal(fact->section, "Recording") && !g_str_equal(fact->label, "Whole from"));
        if (g_str_equal(fact->section, SECTION_FILTER) || (is_brief && is_routine))
            continue;
        if (fact->section != section)
            print_heading(terminal, section = fact->section);
        terminal_put(terminal, STYLE_DIM, "  %s: ", fact->label);
        terminal_put_paragraph(terminal, STYLE_PLAIN, fact->value);
    }
}

static struct rows rows_of(const struct report_options *options, size_t brief_limit)
{
    return options->is_brief ? (struct rows){brief_limit, BRIEF_SHARE}
                             : (struct rows){options->limit};
}

void report_print(const struct profile *profile, const struct report_options *options, FILE *out)
{
    struct terminal terminal = terminal_open(out);
    g_auto(Study) study = study_create(profile);
    if (profile->meta.command) {
        terminal_put(&terminal, STYLE_DIM, "$ %s", profile->meta.command);
        terminal_end_line(&terminal);
    }
    print_overview(&terminal, profile);
    print_thread_time(&terminal, profile);
    print_parallelism(&terminal, profile);
    print_path(&terminal, &study, rows_of(options, 6));
    print_findings(&terminal, profile, rows_of(options, 4).limit);
    print_stalls(&terminal, &study, (struct rows){rows_of(options, 3).limit});
    print_gaps(&terminal, profile, rows_of(options, 5).limit);
    print_ranks(&terminal, profile, rows_of(options, 5).limit);
    print_waits(&terminal, &study, rows_of(options, 5), true);
    print_wait_objects(&terminal, &study, rows_of(options, 4));
    print_running(&terminal, &study, rows_of(options, 8));
    print_libraries(&terminal, &study, false);
    print_process_table(&terminal, &study, rows_of(options, 6));
    print_commands(&terminal, &study, rows_of(options, 4).limit, options->shows_commands);
    print_files(&terminal, profile, rows_of(options, 6).limit);
    print_memory(&terminal, profile, rows_of(options, 3).limit);
    print_markers(&terminal, profile, rows_of(options, 5).limit, options->is_brief);
    /* The heading and the coverage take four lines. */
    print_trees(&terminal, &study, options, REPORT_LINES - 4 - terminal.lines);
    print_facts(&terminal, profile, options->is_brief);
    print_coverage(&terminal, &study);
}
