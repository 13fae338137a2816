#include "read/render/text/table.h"
#include "read/profile/scripts.h"

void print_heading(struct terminal *terminal, const char *title, const char *note)
{
    terminal_end_line(terminal);
    terminal_put(terminal, STYLE_BOLD, "%s", title);
    if (note)
        terminal_put(terminal, STYLE_DIM, "  (%s)", note);
    terminal_end_line(terminal);
}

void print_table_heading(struct terminal *terminal, const char *title, const char *const *columns)
{
    print_heading(terminal, title, NULL);
    for (; *columns; columns++)
        terminal_put(terminal, STYLE_DIM, "%*s", TIME_WIDTH, *columns);
    terminal_end_line(terminal);
}

void print_remainder(struct terminal *terminal, size_t count, size_t limit)
{
    if (count > limit)
        terminal_put_line(terminal, STYLE_DIM, "  … and %zu more", count - limit);
}

void put_figure(struct terminal *terminal, enum style style, bool is_in_doubt, const char *text)
{
    terminal_put_cell(terminal, style, MAX(TIME_WIDTH - is_in_doubt - terminal_text_width(text), 1),
                      "");
    terminal_put(terminal, style, "%s%s", is_in_doubt ? "~" : "", text);
}

void put_time(struct terminal *terminal, enum style style, double milliseconds)
{
    put_figure(terminal, style, false, TIME(milliseconds));
}

void put_times(struct terminal *terminal, const double *times, size_t count)
{
    for (size_t i = 0; i < count; i++)
        put_time(terminal, STYLE_PLAIN, times[i]);
}

void put_amount(struct terminal *terminal, const struct profile *profile,
                const struct amount *amount)
{
    put_figure(terminal, STYLE_PLAIN, false, marked_time(amount, profile).text);
}

void end_with_doubt(struct terminal *terminal, const char *doubt)
{
    if (*doubt && terminal->column + 4 + terminal_text_width(doubt) <= terminal->width)
        terminal_put(terminal, STYLE_YELLOW, "  (%s)", doubt);
    terminal_end_line(terminal);
}

void put_cut(struct terminal *terminal, enum style style, int width, const char *text)
{
    terminal_put_cell(terminal, style, MIN(terminal_text_width(text), width), text);
}

void put_name_and_library(struct terminal *terminal, const char *name, const char *library)
{
    terminal_put(terminal, STYLE_PLAIN, "%s", name);
    /* A function without a name is called after its library already. */
    if (library && !is_unnamed(name) &&
        terminal->column + 2 + terminal_text_width(library) <= terminal->width)
        terminal_put(terminal, STYLE_DIM, "  %s", library);
}

const char *brief_file(const char *name, const char *file)
{
    static const char *const roots[] = {"/node_modules/", "/site-packages/", "/"};
    const char *brief = file;
    for (size_t i = 0; file && brief == file && i < G_N_ELEMENTS(roots); i++) {
        const char *root = g_strrstr(file, roots[i]);
        brief = root && !g_str_has_prefix(file, "node:") ? root + strlen(roots[i]) : file;
    }
    return brief && g_str_has_suffix(name, brief) ? NULL : brief;
}

void put_function(struct terminal *terminal, const struct profile *profile, uint32_t function)
{
    const char *name = function_name(profile, function);
    put_name_and_library(terminal, name,
                         profile_library_name(profile, function)
                             ?: brief_file(name, script_file(profile, function)));
}

void put_state(struct terminal *terminal, enum thread_state state, const char *name)
{
    terminal_put(terminal, state_style(state), "  %-9s  ", name);
}

enum style state_style(enum thread_state state)
{
    static const enum style styles[STATE_COUNT] = {
        [STATE_RUNNING] = STYLE_GREEN,  [STATE_BLOCKED] = STYLE_BLUE,
        [STATE_STARVED] = STYLE_RED,    [STATE_THROTTLED] = STYLE_MAGENTA,
        [STATE_STOPPED] = STYLE_YELLOW, [STATE_UNKNOWN] = STYLE_DIM,
    };
    return styles[state];
}
