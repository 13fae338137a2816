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

/* Ends the command with one line. Its exit code is `refusal_status`, at first EXIT_USAGE. */
_Noreturn void refuse(const char *format, ...) G_GNUC_PRINTF(1, 2);
extern int refusal_status;

/* The result of a call that takes `&error`. If that is false or NULL, the command is refused. */
#define OR_REFUSE(call) OR_BLAME("", call)
/* The same, with the option that is at fault. */
#define OR_BLAME(prefix, call)                      \
    ({                                              \
        GError *error = NULL;                       \
        __auto_type result_ = (call);               \
        if (!result_)                               \
            refuse("%s%s", prefix, error->message); \
        result_;                                    \
    })

/*
 * Takes the options out of *argv, leaving the operands. Prints the help and exits for --help, and
 * refuses a bad option. With `stop_at_operand`, whatever follows the first operand is left alone.
 */
void parse_options(const struct command_help *help, const GOptionEntry *entries,
                   bool stop_at_operand, int *argc, char ***argv);

/* Refuses a text that is not `what`: a whole number within the limits. NULL gives 0. */
unsigned whole_number(const char *option, const char *text, unsigned least, unsigned most,
                      const char *what);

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
