/* The parts of text that the closing summary and the full report share. */
#pragma once

#include "read/answer/waiting.h"
#include "read/profile/labels.h"
#include "read/render/text/terminal.h"

/* What several sections need, worked out once. */
typedef struct study {
    const struct profile *profile;
    double *weights;   /* by stack */
    GArray *functions; /* struct function_times, by their own running time */
    GArray *labels;
    uint32_t *wait_callers;
    struct waiting waiting;
} Study;

struct study study_create(const struct profile *profile);
void study_clear(struct study *study);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Study, study_clear)

/* How many rows a table may have, and the least share of its whole that earns one. */
struct rows {
    size_t limit;
    double least_share;
};

static inline bool rows_admit(struct rows rows, size_t shown, double share)
{
    return shown < rows.limit && share > 0 && (!shown || share >= rows.least_share);
}

/* A blank line, then the title. */
void print_heading(struct terminal *terminal, const char *title);
/* The same, with a note on the title's line. */
void print_noted_heading(struct terminal *terminal, const char *title, const char *note);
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
/* Wall and CPU time, and what a filter has kept. */
void print_overview(struct terminal *terminal, const struct profile *profile);
/* How all threads' time divides into states. */
void print_thread_time(struct terminal *terminal, const struct profile *profile);
double running_time(const struct study *study);
void print_running(struct terminal *terminal, const struct study *study, struct rows rows);
/* A line under that table, and one on debug symbols if unnamed code leads. */
void print_libraries(struct terminal *terminal, const struct study *study, bool only_if_unnamed);
/* With the cause and a remedy, if much of the time has no stack. */
void print_coverage(struct terminal *terminal, const struct study *study);
