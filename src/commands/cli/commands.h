/* The subcommands. Each gets its own name as argv[0], and returns the exit code. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* For every command but `record`, whose exit code is the profiled command's. */
#define EXIT_USAGE 2

struct command_help {
    const char *operands; /* "[FILE]" */
    const char *summary;
    const char *examples;
};

/*
 * Takes the options out of *argv, leaving the operands. Prints the help and exits for --help;
 * prints one line and returns false for a bad option. With `stop_at_operand`, whatever follows the
 * first operand is left alone.
 */
bool parse_options(const struct command_help *help, const GOptionEntry *entries,
                   bool stop_at_operand, int *argc, char ***argv);

int command_record(int argc, char **argv);
int command_doctor(int argc, char **argv);
int command_ctl(int argc, char **argv);
int command_see_command_out(int argc, char **argv);
int command_serve_library(int argc, char **argv);
int command_report(int argc, char **argv);
int command_what_if(int argc, char **argv);
int command_view(int argc, char **argv);
int command_convert(int argc, char **argv);
int command_diff(int argc, char **argv);
int command_merge(int argc, char **argv);
