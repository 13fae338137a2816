#include <math.h>

#include "read/render/report.h"
#include "read/render/text/sections.h"

#define WIDEST_NAME 44

void print_gains(struct terminal *terminal, const Answer *answer, size_t limit)
{
    const GArray *gains = answer->advice.gains;
    if (!gains || !gains->len)
        return;
    print_heading(terminal, "What would help", "time saved if it took none");
    int width = 0, figure_width = TIME_WIDTH;
    FOR_FIRST(const struct gain, gain, gains, limit) {
        width = MAX(width, terminal_text_width(gain->name));
        figure_width = MAX(figure_width, terminal_text_width(ESTIMATE(gain->saved)) + 2);
    }
    FOR_FIRST(const struct gain, gain, gains, limit) {
        struct words saved = estimate_words(gain->saved);
        terminal_put(terminal, STYLE_PLAIN, "%*s%s  ",
                     figure_width - terminal_text_width(saved.text), "", saved.text);
        terminal_put_cell(terminal, STYLE_BOLD, MIN(width, WIDEST_NAME), gain->name);
        if (brief_file(gain->name, gain->file))
            terminal_put(terminal, STYLE_DIM, "  %s", brief_file(gain->name, gain->file));
        if (limit_name(gain->limit))
            terminal_put(terminal, STYLE_DIM, "  then limited by %s", limit_name(gain->limit));
        terminal_end_line(terminal);
    }
}

void print_build(struct terminal *terminal, const Answer *answer)
{
    if (!answer->advice.build.jobs)
        return;
    terminal_end_line(terminal);
    g_autofree char *state = build_state_text(&answer->advice.build);
    g_autofree char *outlook = build_outlook_text(&answer->advice.build);
    terminal_put_line(terminal, STYLE_BOLD, "Build: %s", state);
    terminal_put_line(terminal, STYLE_PLAIN, "  %s", outlook);
}

void prediction_print(const struct prediction *prediction, FILE *out)
{
    struct terminal terminal = terminal_open(out);
    double recorded = prediction->recorded;
    struct estimate wall = prediction->wall;
    double least = recorded > 0 ? rint(100 * (wall.low / recorded - 1)) + 0.0 : 0;
    double most = recorded > 0 ? rint(100 * (wall.high / recorded - 1)) + 0.0 : 0;
    terminal_put_line(&terminal, STYLE_PLAIN, "Recorded:   %s", TIME(recorded));
    terminal_put(&terminal, STYLE_BOLD, "Would take: %s", ESTIMATE(wall));
    if (least == most)
        terminal_put_line(&terminal, STYLE_PLAIN, " (%+.0f%%)", least);
    else
        terminal_put_line(&terminal, STYLE_PLAIN, " (%+.0f%% to %+.0f%%)", least, most);
    if (limit_name(prediction->limit))
        terminal_put_line(&terminal, STYLE_PLAIN, "Limited by: %s", limit_name(prediction->limit));
}
