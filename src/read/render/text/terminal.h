/* Lines that fit a terminal. All text passes through text_for_terminal(), so names stay text. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

enum style {
    STYLE_PLAIN,
    STYLE_BOLD,
    STYLE_DIM,
    STYLE_RED,
    STYLE_GREEN,
    STYLE_YELLOW,
    STYLE_BLUE,
    STYLE_MAGENTA,
};

struct terminal {
    FILE *out; /* NULL, with a width of 0, only to count lines */
    int width; /* for a file or pipe, $COLUMNS or else no limit */
    bool has_color;
    int column;
    int lines; /* that have been ended */
};

struct terminal terminal_open(FILE *out);

/* Adds to the current line, cutting what does not fit. */
void terminal_put(struct terminal *terminal, enum style style, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
/* Exactly `width` columns, padded on the right or cut. */
void terminal_put_cell(struct terminal *terminal, enum style style, int width, const char *text);
void terminal_end_line(struct terminal *terminal);
#define terminal_put_line(terminal, ...) \
    (terminal_put(terminal, __VA_ARGS__), terminal_end_line(terminal))

/* Ends the line with text that wraps onto more lines, which start at the current column. */
void terminal_put_paragraph(struct terminal *terminal, enum style style, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
/* The same, indented under a table. */
#define terminal_put_note(terminal, ...) \
    (terminal_put(terminal, STYLE_PLAIN, "  "), terminal_put_paragraph(terminal, __VA_ARGS__))

#define put_warning(terminal, ...)                 \
    (terminal_put(terminal, STYLE_YELLOW, "  ! "), \
     terminal_put_paragraph(terminal, STYLE_PLAIN, __VA_ARGS__))

/* Columns that `text` takes once it is made safe. */
int terminal_text_width(const char *text);
