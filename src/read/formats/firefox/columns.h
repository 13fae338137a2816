/* Walks a table: parallel arrays in the processed format, or rows and their schema in Gecko's. */
#pragma once

#include "read/formats/firefox/reader.h"

#define MOST_COLUMNS 8

struct table {
    const char *name, *keys[MOST_COLUMNS];
    struct json_cursor columns[MOST_COLUMNS];
    struct json cells[MOST_COLUMNS]; /* of the current row, in the order asked for */
    size_t width, rows_read;
    struct json_cursor rows; /* in the Gecko format; then there are no `columns` */
    double positions[MOST_COLUMNS];
    double stated_length;
    struct json_cursor flag_column;
    unsigned flags, needed_flags[MOST_COLUMNS];
};

/* The first column must be there. Any other is whole or else absent, and then reads as missing. */
struct table open_table(struct firefox_reader *reader, struct json owner, const char *name,
                        const char *const *keys);

#define OPEN_TABLE(reader, owner, name, ...) \
    open_table(reader, owner, name, (const char *const[]){__VA_ARGS__, NULL})

bool next_row(struct firefox_reader *reader, struct table *table);

/* A table has either column. The sum is kept in nanoseconds, so that it does not drift. */
double next_time(struct firefox_reader *reader, struct json time, struct json delta,
                 double *nanoseconds);

#define BATCH_ROWS 256

struct batch {
    double columns[MOST_COLUMNS][BATCH_ROWS];
};

/* The next rows, if they hold only plain numbers. Copying `after` to the table takes them. */
bool peek_batch(const struct table *table, struct batch *batch, struct table *after);
