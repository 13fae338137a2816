#include "read/render/text/summary.h"

#include "common/base/text.h"
#include "read/render/text/files.h"
#include "read/render/text/memory.h"
#include "read/render/text/path.h"
#include "read/render/text/waits.h"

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
    g_auto(Study) study = study_create(profile);
    terminal_put(&terminal, STYLE_BOLD, "setae: ");
    print_overview(&terminal, profile);
    print_path(&terminal, &study, (struct rows){4, LEAST_SHARE});
    print_findings(&terminal, profile, 2);
    print_stalls(&terminal, &study, (struct rows){1, LEAST_SHARE});
    print_files_summary(&terminal, profile);
    print_memory_summary(&terminal, profile);
    /* The tables get what is left of the screen. */
    int room = SCREEN_LINES - CLOSING_LINES - terminal.lines;
    bool runs = running_time(&study) >= LEAST_SHARE * profile_lifetime(profile, NAN, NAN);
    if (runs) {
        print_running(&terminal, &study, (struct rows){CLAMP((room + 1) / 2, 1, 5), LEAST_SHARE});
        print_libraries(&terminal, &study, true);
    }
    if (!runs || room >= 2)
        print_waits(&terminal, &study, (struct rows){CLAMP(room / 2, 1, 4), LEAST_SHARE}, false);
    print_coverage(&terminal, &study);
    if (path)
        print_next_steps(path, out);
}
