/*
 * A line of status on a terminal that the command is using too. It takes the bottom row out of the
 * scrolling region, so that the two never mix, and it keeps still while the command has the
 * terminal in raw mode.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct status_line {
    bool is_enabled;
    unsigned rows; /* of the terminal when its last row was taken; 0 if none is */
};

/* Whether stderr is a terminal on which a line can be redrawn. */
bool stderr_is_terminal(void);

bool status_line_is_wanted(const struct status_line *line, uint64_t age);
void status_line_draw(struct status_line *line, const char *text);
void status_line_clear(struct status_line *line);
