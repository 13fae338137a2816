/* What the commands that read profiles share: the filter options, and the FILE operand. */
#pragma once

#include "commands/cli/commands.h"
#include "read/open/open.h"

/* Like parse_options(), with the filters added. Clear `selection` whatever the result. */
bool parse_reading_options(const struct command_help *help, const GOptionEntry *entries,
                           struct selection *selection, int *argc, char ***argv);

/* The one operand, or the default file. Prints one line and returns NULL if there are more. */
const char *single_operand(int argc, char **argv);

/* "5", "2.5%" or "2,5 %", as a share of 1. Prints one line and returns false for anything else. */
bool parse_percent(const char *option, const char *text, double *share);

/* The option for the rows in a table, and its value: SIZE_MAX for all. NULL gives the default. */
#define LIMIT_OPTION(text)                                                                   \
    {                                                                                        \
        "limit", 'n', 0, G_OPTION_ARG_FILENAME, text, "Rows in each table; 0 shows all", "N" \
    }
bool parse_limit(const char *text, size_t *limit);

/* Prints the message, frees the error and returns EXIT_FAILURE. */
int exit_with(GError *error);

/* EXIT_SUCCESS, or EXIT_FAILURE and one line if some of the standard output could not be written.
 */
int finish_standard_output(void);
