/* The parts of text that the closing summary and the full report share. */
#pragma once

#include "read/analysis/terminal.h"
#include "read/profile/profile.h"

/* A blank line, then the title. */
void print_heading(struct terminal *terminal, const char *title);
/* The same, then a line with the titles of columns that are TIME_WIDTH wide. */
void print_table_heading(struct terminal *terminal, const char *title, const char *const *columns);
#define PRINT_TABLE_HEADING(terminal, title, ...) \
    print_table_heading(terminal, title, (const char *const[]){__VA_ARGS__, NULL})
void put_times(struct terminal *terminal, const double *times, size_t count);
#define PUT_TIMES(terminal, ...) \
    put_times(terminal, (double[]){__VA_ARGS__}, G_N_ELEMENTS(((double[]){__VA_ARGS__})))
/* "… and 3 more", if any of `count` were left out. */
void print_remainder(struct terminal *terminal, size_t count, size_t limit);
/* Adds the name and library to the line. */
void put_name_and_library(struct terminal *terminal, const char *name, const char *library);
void put_function(struct terminal *terminal, const struct profile *profile, uint32_t function);
enum style state_style(enum thread_state state);

void print_findings(struct terminal *terminal, const struct profile *profile, size_t limit);
/* Wall and CPU time, and how all threads' time divides into states. */
void print_overview(struct terminal *terminal, const struct profile *profile);
/* Sorts `functions`, which hotspots_by_function() gave. */
void print_running(struct terminal *terminal, const struct profile *profile, GArray *functions,
                   size_t limit);
/* `functions` gives each caller's total: all the waiting beneath it. */
void print_waits(struct terminal *terminal, const struct profile *profile,
                 const double *stack_weights, const GArray *functions, size_t limit);
void print_coverage(struct terminal *terminal, const struct profile *profile,
                    const double *stack_weights);
