#include "read/render/text/summary.h"

#include "common/base/text.h"
#include "read/render/text/sections.h"

#define SCREEN_LINES 24
/* The headings of the two tables, the coverage and the next steps, with the shell's prompt. */
#define CLOSING_LINES 10
#define LEAST_SHARE 0.01

/* Never cut or wrapped, so that it can be pasted. */
static void print_next_steps(const char *path, FILE *out)
{
    g_autofree char *operand = g_strconcat(path[0] == '-' ? "./" : "", path, NULL);
    g_autofree char *quoted = text_for_shell(operand);
    g_autofree char *word = text_for_terminal(quoted);
    fprintf(out, "Details:  setae report %s\nTimeline: setae view %s\n", word, word);
}

void summary_print(const struct profile *profile, const char *path, FILE *out)
{
    struct terminal terminal = terminal_open(out);
    g_autoptr(Answer) answer = answer_create(profile, WITH_TOTALS);
    terminal_put(&terminal, STYLE_BOLD, "setae: ");
    print_overview(&terminal, answer);
    print_gains(&terminal, answer, 3);
    print_build(&terminal, answer);
    print_path(&terminal, answer, (struct rows){3, LEAST_SHARE});
    print_findings(&terminal, answer, 2);
    print_stalls(&terminal, answer, (struct rows){1, LEAST_SHARE});
    print_files(&terminal, answer, 3, true);
    print_memory(&terminal, answer, 4, true);
    /* The tables get what is left of the screen. */
    int room = SCREEN_LINES - CLOSING_LINES - terminal.lines;
    bool runs = answer->running >= LEAST_SHARE * answer->tasks.wall;
    if (runs) {
        print_running(&terminal, answer, (struct rows){CLAMP((room + 1) / 2, 1, 5), LEAST_SHARE});
        print_libraries(&terminal, answer, true);
    }
    if (!runs || room >= 2)
        print_waits(&terminal, answer, (struct rows){CLAMP(room / 2, 1, 4), LEAST_SHARE}, false);
    print_coverage(&terminal, answer);
    if (path)
        print_next_steps(path, out);
}
