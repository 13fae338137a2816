#include "commands/recorder/status_line.h"

#include <glib.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "common/base/clock.h"

/* A quick command gets no status, and a full-screen one has time to take the terminal. */
#define FIRST_DRAWN_AFTER (400 * MILLISECOND)
#define FEWEST_ROWS 4

#define SAVE_CURSOR "\0337"
#define RESTORE_CURSOR "\0338"
#define MAKE_ROOM_BELOW "\033D\033[A"
#define SCROLL_ROWS_UP_TO "\033[1;%ur"
#define SCROLL_ALL_ROWS "\033[r"
#define CLEAR_ROW "\033[%u;1H\033[2K"
#define INVERTED(text) "\033[0;7m" text "\033[m"

bool stderr_is_terminal(void)
{
    const char *type = g_getenv("TERM");
    return isatty(STDERR_FILENO) && type && !g_str_equal(type, "dumb");
}

bool status_line_is_wanted(const struct status_line *line, uint64_t age)
{
    struct termios modes;
    return line->is_enabled && age >= FIRST_DRAWN_AFTER && tcgetpgrp(STDERR_FILENO) == getpgrp() &&
           tcgetattr(STDERR_FILENO, &modes) == 0 && modes.c_lflag & ICANON;
}

void status_line_draw(struct status_line *line, const char *text)
{
    struct winsize size;
    if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) < 0 || size.ws_row < FEWEST_ROWS)
        return;
    g_autofree char *whole = g_strconcat(" setae ", text, " ", NULL);
    g_autofree char *shown =
        g_utf8_substring(whole, 0, MIN(g_utf8_strlen(whole, -1), MAX(size.ws_col - 1, 0)));
    /* The region is set every time, since a program or a resize may have reset it. */
    fprintf(stderr,
            MAKE_ROOM_BELOW SAVE_CURSOR SCROLL_ROWS_UP_TO CLEAR_ROW INVERTED("%s") RESTORE_CURSOR,
            size.ws_row - 1U, (unsigned)size.ws_row, shown);
    line->rows = size.ws_row;
}

void status_line_clear(struct status_line *line)
{
    if (line->rows)
        fprintf(stderr, SAVE_CURSOR SCROLL_ALL_ROWS CLEAR_ROW RESTORE_CURSOR, line->rows);
    line->rows = 0;
}
