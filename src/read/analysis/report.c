#include "read/analysis/report.h"

#include <math.h>

#include "read/analysis/gaps.h"
#include "read/analysis/hotspots.h"
#include "read/analysis/markers.h"
#include "read/analysis/memory_sections.h"
#include "read/analysis/process_table.h"
#include "read/analysis/ranks.h"
#include "read/analysis/sections.h"
#include "read/analysis/tree_text.h"
#include "read/profile/call_tree.h"
#include "read/profile/origin.h"
#include "read/profile/totals.h"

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

static void print_markers(struct terminal *terminal, const struct profile *profile, size_t limit)
{
    g_autoptr(GArray) markers = marker_statistics(profile);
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

static void print_trees(struct terminal *terminal, const struct profile *profile,
                        const double *weights, const struct report_options *options)
{
    bool folds_chains = options->limit != SIZE_MAX;
    double least = profile_whole_weight(profile, weights) * options->least_share;
    GArray *tree = call_tree_create_pruned(profile, least);
    print_call_tree(terminal, "Call tree", tree, least, folds_chains);
    g_array_unref(tree);
    tree = call_tree_create_inverted(profile, weights, least);
    print_call_tree(terminal, "Inverted call tree", tree, least, folds_chains);
    g_array_unref(tree);
}

static void print_facts(struct terminal *terminal, const struct profile *profile)
{
    FOR_EACH(const struct profile_fact, fact, profile->facts) {
        if (fact == (void *)profile->facts->data || fact->section != fact[-1].section)
            print_heading(terminal, fact->section);
        terminal_put(terminal, STYLE_DIM, "  %s: ", fact->label);
        terminal_put_paragraph(terminal, STYLE_PLAIN, fact->value);
    }
}

void report_print(const struct profile *profile, const struct report_options *options, FILE *out)
{
    struct terminal terminal = terminal_open(out);
    size_t limit = options->limit;
    if (profile->meta.command) {
        terminal_put(&terminal, STYLE_DIM, "$ %s", profile->meta.command);
        terminal_end_line(&terminal);
    }
    print_overview(&terminal, profile);
    print_findings(&terminal, profile, limit);
    print_gaps(&terminal, profile, limit);
    print_ranks(&terminal, profile, limit);
    print_process_table(&terminal, profile, limit);

    g_autofree double *weights = profile_stack_weights(profile);
    g_autoptr(GArray) functions = hotspots_by_function(profile, weights);
    print_running(&terminal, profile, functions, limit);
    print_waits(&terminal, profile, weights, functions, limit);
    print_trees(&terminal, profile, weights, options);
    print_memory(&terminal, profile, limit);
    print_markers(&terminal, profile, limit);
    print_facts(&terminal, profile);
    print_coverage(&terminal, profile, weights);
}
