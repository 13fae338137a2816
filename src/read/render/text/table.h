/* What the sections of text are made of. */
#pragma once

#include "read/render/text/terminal.h"
#include "read/render/words.h"

#define TIME_WIDTH 10

/* How many rows a table may have, and the least share of its whole that earns one. */
struct rows {
    size_t limit;
    double least_share;
};

static inline bool rows_admit(struct rows rows, size_t shown, double share)
{
    return shown < rows.limit && share > 0 && (!shown || share >= rows.least_share);
}

/* FOR_EACH, over the first `limit` rows. */
#define FOR_FIRST(type, item, array, limit) \
    FOR_EACH(type, item, array)             \
        if ((size_t)((item) - (__typeof__(type) *)(array)->data) < (limit))

/* A blank line, then the title and a note, which may be NULL. */
void print_heading(struct terminal *terminal, const char *title, const char *note);
/* The same, then a line with the titles of columns that are TIME_WIDTH wide. */
void print_table_heading(struct terminal *terminal, const char *title, const char *const *columns);
#define PRINT_TABLE_HEADING(terminal, title, ...) \
    print_table_heading(terminal, title, (const char *const[]){__VA_ARGS__, NULL})
/* "… and 3 more", if any of `count` were left out. */
void print_remainder(struct terminal *terminal, size_t count, size_t limit);

/* At the right of TIME_WIDTH columns. A figure that is in doubt gets a ~. */
void put_figure(struct terminal *terminal, enum style style, bool is_in_doubt, const char *text);
void put_time(struct terminal *terminal, enum style style, double milliseconds);
void put_times(struct terminal *terminal, const double *times, size_t count);
#define PUT_TIMES(terminal, ...) \
    put_times(terminal, (double[]){__VA_ARGS__}, G_N_ELEMENTS(((double[]){__VA_ARGS__})))

/* A row starts with the first of these, and ends with the second, which says what the ~ means. */
void put_amount(struct terminal *terminal, const struct profile *profile,
                const struct amount *amount);
void end_with_doubt(struct terminal *terminal, const char *doubt);

/* At most `width` columns. */
void put_cut(struct terminal *terminal, enum style style, int width, const char *text);
void put_name_and_library(struct terminal *terminal, const char *name, const char *library);
/* As much of a script's file as tells a reader where its function is. NULL if that needs none. */
const char *brief_file(const char *name, const char *file);
void put_function(struct terminal *terminal, const struct profile *profile, uint32_t function);
void put_state(struct terminal *terminal, enum thread_state state, const char *name);
enum style state_style(enum thread_state state);
