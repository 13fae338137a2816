#include <string.h>

#include "base/error.h"
#include "cli/commands.h"

bool parse_options(const struct command_help *help, const GOptionEntry *entries,
                   bool stop_at_operand, int *argc, char ***argv)
{
    const char *command = (*argv)[0];
    g_autofree char *program = g_strconcat("setae ", command, NULL);
    g_set_prgname(program);

    g_autoptr(GOptionContext) context = g_option_context_new(help->operands);
    g_option_context_set_summary(context, help->summary);
    g_option_context_set_description(context, help->examples);
    g_option_context_set_strict_posix(context, stop_at_operand);
    g_option_context_add_main_entries(context, entries, NULL);

    g_autoptr(GError) error = NULL;
    if (!g_option_context_parse(context, argc, argv, &error)) {
        say("%s (see '%s --help')", error->message, program);
        return false;
    }
    /* GLib leaves the "--" in place when an operand starts with a dash. */
    if (*argc > 1 && strcmp((*argv)[1], "--") == 0) {
        memmove(*argv + 1, *argv + 2, (*argc - 1) * sizeof **argv);
        --*argc;
    }
    return true;
}
