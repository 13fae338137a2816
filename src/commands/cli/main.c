#include <locale.h>
#include <stdio.h>
#include <string.h>

#include "commands/cli/commands.h"
#include "commands/recorder/options.h"
#include "common/wire/messages.h"

static const struct command {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *summary; /* NULL for a command that is not for people */
} commands[] = {
    {"record", command_record, "Profile a command or a running process, and its descendants"},
    {"ctl", command_ctl, "Start, stop, pause or save a live recording"},
    {"report", command_report, "Say where the time went, and why"},
    {"what-if", command_what_if, "Say how long the run would take after a change"},
    {"view", command_view, "Open a profile in the Firefox Profiler"},
    {"convert", command_convert, "Write pprof, folded stacks, a trace or a flame graph"},
    {"diff", command_diff, "Compare two runs"},
    {"merge", command_merge, "Join ranks or hosts on one timeline"},
    {"doctor", command_doctor, "Say what this machine allows, and what would improve it"},
    {BREAKDOWN_COMMAND, command_see_command_out, NULL},
    {KEEPER_COMMAND, command_serve_library, NULL},
    {NULL},
};

static void print_help(FILE *out)
{
    fputs("Usage: setae COMMAND [OPTION...]\n\n"
          "A wall-clock profiler for whole process trees.\n\nCommands:\n",
          out);
    for (const struct command *command = commands; command->name; command++) {
        if (command->summary)
            fprintf(out, "  %-9s %s\n", command->name, command->summary);
    }
    fputs("\nExamples:\n"
          "  setae record -- make -j4\n"
          "  setae report\n"
          "  setae view\n\n"
          "'setae COMMAND --help' lists a command's options.\n",
          out);
}

int main(int argc, char **argv)
{
    /* Characters only: numbers are read and written the same way in every locale. */
    setlocale(LC_CTYPE, "");

    if (argc < 2) {
        print_help(stderr);
        return EXIT_USAGE;
    }
    const char *name = argv[1];
    if (!strcmp(name, "--help") || !strcmp(name, "-h") || !strcmp(name, "help")) {
        print_help(stdout);
        return 0;
    }
    if (!strcmp(name, "--version")) {
        puts("setae " SETAE_VERSION);
        return 0;
    }
    for (const struct command *command = commands; command->name; command++) {
        if (!strcmp(name, command->name))
            return command->run(argc - 1, argv + 1);
    }
    refuse("unknown command '%s' (see 'setae --help')", name);
}
