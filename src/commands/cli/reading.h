/* What the commands that read profiles share: the filter options, and the FILE operand. */
#pragma once

#include "commands/cli/commands.h"
#include "read/formats/output.h"
#include "read/open/open.h"

/* Like parse_options(), with the filters added. */
struct selection parse_reading_options(const struct command_help *help, const GOptionEntry *entries,
                                       int *argc, char ***argv);

/* The one operand, or the default file. */
const char *single_operand(int argc, char **argv);

/* "5", "2.5%" or "2,5 %", as a share of 1. */
double parse_percent(const char *option, const char *text);

/* The option for the rows in a table, and its value: SIZE_MAX for all. NULL gives the default. */
#define LIMIT_OPTION(text)                                                                   \
    {                                                                                        \
        "limit", 'n', 0, G_OPTION_ARG_FILENAME, text, "Rows in each table; 0 shows all", "N" \
    }
size_t parse_limit(const char *text);

/* For JSON. */
struct output *open_standard_output(void);
/* Refuses the command unless all has been written: of `output`, or for NULL of stdout. */
void finish_standard_output(struct output *output);
