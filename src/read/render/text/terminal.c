#include "read/render/text/terminal.h"

#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "common/base/text.h"

#define NARROWEST 40
#define NO_LIMIT 100000
#define PARAGRAPH_WIDTH 100

struct terminal terminal_open(FILE *out)
{
    const char *no_color = g_getenv("NO_COLOR"), *columns = g_getenv("COLUMNS");
    struct terminal terminal = {
        .out = out,
        .has_color = isatty(fileno(out)) && !(no_color && *no_color) &&
                     g_strcmp0(g_getenv("TERM"), "dumb") != 0,
    };
    struct winsize size;
    guint64 width = NO_LIMIT;
    bool is_given = columns && g_ascii_string_to_unsigned(columns, 10, 1, NO_LIMIT, &width, NULL);
    if (!is_given && ioctl(fileno(out), TIOCGWINSZ, &size) == 0 && size.ws_col)
        width = size.ws_col;
    terminal.width = MAX(width, NARROWEST);
    return terminal;
}

/* The end of the longest start of `text` that fits `room` columns, and how many it takes. */
static const char *measure(const char *text, int room, int *used)
{
    for (*used = 0; *text; text = g_utf8_next_char(text)) {
        gunichar character = g_utf8_get_char(text);
        int width = g_unichar_iszerowidth(character) ? 0 : g_unichar_iswide(character) ? 2 : 1;
        if (*used + width > room)
            break;
        *used += width;
    }
    return text;
}

int terminal_text_width(const char *text)
{
    g_autofree char *safe = text_for_terminal(text);
    int width;
    measure(safe, G_MAXINT / 2, &width);
    return width;
}

static void put_within(struct terminal *terminal, enum style style, const char *text, int room)
{
    static const char *const codes[] = {
        [STYLE_BOLD] = "1",    [STYLE_DIM] = "2",   [STYLE_RED] = "31",     [STYLE_GREEN] = "32",
        [STYLE_YELLOW] = "33", [STYLE_BLUE] = "34", [STYLE_MAGENTA] = "35",
    };
    room = MIN(room, terminal->width - terminal->column);
    if (room <= 0 || !*text)
        return;
    g_autofree char *safe = text_for_terminal(text);
    int used;
    const char *end = measure(safe, room, &used);
    bool is_cut = *end, is_styled = terminal->has_color && style != STYLE_PLAIN;
    if (is_cut)
        end = measure(safe, room - 1, &used);
    if (is_styled)
        fprintf(terminal->out, "\033[%sm", codes[style]);
    fprintf(terminal->out, "%.*s%s%s", (int)(end - safe), safe, is_cut ? "…" : "",
            is_styled ? "\033[0m" : "");
    terminal->column += used + is_cut;
}

void terminal_put(struct terminal *terminal, enum style style, const char *format, ...)
{
    g_autofree char *text = FORMATTED(format);
    put_within(terminal, style, text, NO_LIMIT);
}

static void pad_to(struct terminal *terminal, int column)
{
    for (; terminal->column < MIN(column, terminal->width); terminal->column++)
        fputc(' ', terminal->out);
}

void terminal_put_cell(struct terminal *terminal, enum style style, int width, const char *text)
{
    int end = terminal->column + width;
    put_within(terminal, style, text, width);
    pad_to(terminal, end);
}

void terminal_end_line(struct terminal *terminal)
{
    if (terminal->out)
        fputc('\n', terminal->out);
    terminal->column = 0;
    terminal->lines++;
}

void terminal_put_paragraph(struct terminal *terminal, enum style style, const char *format, ...)
{
    g_autofree char *text = FORMATTED(format);
    int indent = MIN(terminal->column, terminal->width / 2);
    int right = terminal->width == NO_LIMIT ? G_MAXINT / 2 : MIN(terminal->width, PARAGRAPH_WIDTH);
    g_autofree char *safe = text_for_terminal(text);
    const char *rest = safe;
    do {
        int used;
        pad_to(terminal, indent);
        const char *end = measure(rest, right - terminal->column, &used);
        const char *space = *end ? memrchr(rest, ' ', end - rest + 1) : NULL;
        g_autofree char *line = g_strndup(rest, (space ? space : end) - rest);
        put_within(terminal, style, line, NO_LIMIT);
        terminal_end_line(terminal);
        rest = space ? space + 1 : end;
    } while (*rest);
}
