#include "read/render/text/sections.h"

#define REPORT_LINES 80
/* The tree's heading and the coverage. */
#define CLOSING_LINES 4
#define BRIEF_SHARE 0.01

static struct rows rows_of(const struct report_options *options, size_t brief_limit)
{
    return options->is_brief ? (struct rows){brief_limit, BRIEF_SHARE}
                             : (struct rows){options->limit};
}

void report_print(const struct profile *profile, const struct report_options *options, FILE *out)
{
    struct terminal terminal = terminal_open(out);
    g_autoptr(Answer) answer = answer_create(profile, WITH_TOTALS | WITH_MARKERS);
    if (profile->meta.command)
        terminal_put_line(&terminal, STYLE_DIM, "$ %s", profile->meta.command);
    print_overview(&terminal, answer);
    print_thread_time(&terminal, answer);
    print_gains(&terminal, answer, rows_of(options, 5).limit);
    print_build(&terminal, answer);
    print_path(&terminal, answer, rows_of(options, 6));
    print_findings(&terminal, answer, rows_of(options, 4).limit);
    print_stalls(&terminal, answer, (struct rows){rows_of(options, 3).limit});
    print_gaps(&terminal, answer, rows_of(options, 5).limit);
    print_ranks(&terminal, answer, rows_of(options, 5).limit);
    print_waits(&terminal, answer, rows_of(options, 5), true);
    print_wait_objects(&terminal, answer, rows_of(options, 4));
    print_running(&terminal, answer, rows_of(options, 8));
    print_libraries(&terminal, answer, false);
    print_process_table(&terminal, answer, rows_of(options, 6));
    if (options->shows_commands)
        print_command_lines(&terminal, answer, rows_of(options, 4).limit);
    else
        print_targets(&terminal, answer, rows_of(options, 5));
    print_files(&terminal, answer, rows_of(options, 6).limit, false);
    print_memory(&terminal, answer, rows_of(options, 3).limit, false);
    print_markers(&terminal, answer, rows_of(options, 5).limit, options->is_brief);
    print_trees(&terminal, answer, options, REPORT_LINES - CLOSING_LINES - terminal.lines);
    print_facts(&terminal, answer, options->is_brief);
    print_coverage(&terminal, answer);
}
