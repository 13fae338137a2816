#include "read/analysis/summary.h"

#include "common/base/text.h"
#include "read/analysis/hotspots.h"
#include "read/analysis/memory_sections.h"
#include "read/analysis/sections.h"
#include "read/profile/totals.h"

enum {
    FINDING_LINES = 3,
    FUNCTION_LINES = 5,
    WAIT_LINES = 4
};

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
    g_autofree double *weights = profile_stack_weights(profile);
    g_autoptr(GArray) functions = hotspots_by_function(profile, weights);
    terminal_put(&terminal, STYLE_BOLD, "setae: ");
    print_overview(&terminal, profile);
    print_findings(&terminal, profile, FINDING_LINES);
    print_running(&terminal, profile, functions, FUNCTION_LINES);
    print_waits(&terminal, profile, weights, functions, WAIT_LINES);
    print_memory_summary(&terminal, profile);
    print_coverage(&terminal, profile, weights);
    if (path)
        print_next_steps(path, out);
}
