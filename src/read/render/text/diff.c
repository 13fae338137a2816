/* A comparison of runs. */
#include <math.h>

#include "read/render/text/sections.h"

/* Less than this share of the larger side's whole time is not worth a line. */
#define SMALLEST_CHANGE 0.001

typedef struct words text_maker(double amount);

static const char *const figure_titles[FIGURE_COUNT] = {
    [FIGURE_WALL] = "wall",
    [FIGURE_UNSTARVED] = "wall, starvation apart",
    [FIGURE_CPU] = "CPU",
    [FIGURE_WAITING] = "waiting, all threads",
    [FIGURE_STARVED] = "starved, of that",
    [FIGURE_MEMORY] = "peak memory of the largest process",
};

static const char *const table_titles[TABLE_COUNT] = {
    [TABLE_RUNNING] = "Running, by function",
    [TABLE_WAITING] = "Waiting, by caller",
    [TABLE_ALLOCATED] = "Allocated, by function (sampled)",
};

static void put_change(struct terminal *terminal, const double values[SIDE_COUNT],
                       text_maker *text_of)
{
    double change = values[AFTER] - values[BEFORE];
    g_autofree char *text = g_strconcat(change == 0  ? ""
                                        : change > 0 ? "+"
                                                     : "-",
                                        text_of(fabs(change)).text, NULL);
    put_figure(terminal,
               change == 0  ? STYLE_PLAIN
               : change > 0 ? STYLE_RED
                            : STYLE_GREEN,
               false, text);
}

static void put_comparison(struct terminal *terminal, const double values[SIDE_COUNT],
                           text_maker *text_of)
{
    put_figure(terminal, STYLE_PLAIN, false, text_of(values[BEFORE]).text);
    put_figure(terminal, STYLE_PLAIN, false, text_of(values[AFTER]).text);
    put_change(terminal, values, text_of);
    if (values[BEFORE] > 0 && values[AFTER] == 0)
        terminal_put(terminal, STYLE_PLAIN, "%*s", TIME_WIDTH, "gone");
    else if (values[BEFORE] > 0)
        terminal_put(terminal, STYLE_PLAIN, "%+*.1f%%", TIME_WIDTH - 1,
                     100 * (values[AFTER] / values[BEFORE] - 1));
    else
        terminal_put(terminal, STYLE_PLAIN, "%*s", TIME_WIDTH, values[AFTER] > 0 ? "new" : "");
}

static bool has_repeats(const struct diff *diff)
{
    return diff->runs[BEFORE]->len + diff->runs[AFTER]->len > SIDE_COUNT;
}

static void print_figure(struct terminal *terminal, const struct diff *diff, enum figure figure)
{
    const struct comparison *comparison = &diff->figures[figure];
    const double *starved = diff->figures[FIGURE_STARVED].values;
    bool is_on_starvation = figure == FIGURE_STARVED || figure == FIGURE_UNSTARVED;
    if (isnan(comparison->values[BEFORE] + comparison->values[AFTER]) ||
        (is_on_starvation && starved[BEFORE] + starved[AFTER] == 0))
        return;
    put_comparison(terminal, comparison->values, figure == FIGURE_MEMORY ? size_words : time_words);
    if (has_repeats(diff) && comparison->values[BEFORE] > 0)
        terminal_put(terminal, STYLE_DIM, "%*.1f%%", TIME_WIDTH - 1,
                     100 * comparison->noise / comparison->values[BEFORE]);
    else if (has_repeats(diff))
        terminal_put(terminal, STYLE_DIM, "%*s", TIME_WIDTH, "");
    terminal_put_line(terminal, STYLE_BOLD, "  %s", figure_titles[figure]);
}

static void print_changes(struct terminal *terminal, const struct diff *diff, enum diff_table table,
                          size_t limit)
{
    const GArray *changes = diff->tables[table].rows;
    text_maker *text_of = table == TABLE_ALLOCATED ? size_words : time_words;
    double whole[SIDE_COUNT] = {0};
    FOR_EACH(const struct function_change, change, changes) {
        whole[BEFORE] += change->self[BEFORE];
        whole[AFTER] += change->self[AFTER];
    }
    size_t count = 0;
    FOR_EACH(const struct function_change, change, changes)
        count += change->size > SMALLEST_CHANGE * fmax(whole[BEFORE], whole[AFTER]);
    if (count)
        PRINT_TABLE_HEADING(terminal, table_titles[table], "before", "after", "change", "",
                            "in total");
    FOR_FIRST(const struct function_change, change, changes, MIN(count, limit)) {
        put_comparison(terminal, change->self, text_of);
        put_change(terminal, change->total, text_of);
        terminal_put(terminal, STYLE_PLAIN, "  ");
        put_name_and_library(terminal, change->name, change->library);
        terminal_end_line(terminal);
    }
    print_remainder(terminal, count, limit);
}

static void print_command(struct terminal *terminal, const struct command_change *change)
{
    const double *count = change->count;
    g_autofree char *name = command_change_name(change);
    put_comparison(terminal, change->time, time_words);
    put_change(terminal, change->cpu, time_words);
    terminal_put(terminal, STYLE_PLAIN, "  %s", name);
    if (count[BEFORE] > 0 && count[AFTER] > 0 && fabs(count[AFTER] - count[BEFORE]) > 0.01)
        terminal_put(terminal, STYLE_DIM, "  ran %.4g times, was %.4g", count[AFTER],
                     count[BEFORE]);
    else if (count[AFTER] > 1.01)
        terminal_put(terminal, STYLE_DIM, "  ran %.4g times", count[AFTER]);
    terminal_end_line(terminal);
}

/* However many commands there are, a small change in each is no news; one that came or went is. */
static void print_commands(struct terminal *terminal, const struct diff *diff, size_t limit)
{
    const double *wall = diff->figures[FIGURE_WALL].values;
    size_t count = 0, only[SIDE_COUNT] = {0};
    double times[SIDE_COUNT] = {0};
    FOR_EACH(const struct command_change, change, diff->commands) {
        enum side side = change->count[BEFORE] > 0 ? BEFORE : AFTER;
        if (change->count[!side] == 0) {
            only[side]++;
            times[side] += change->time[side];
        } else if (change->size <= SMALLEST_CHANGE * fmax(wall[BEFORE], wall[AFTER])) {
            continue;
        }
        if (!count)
            PRINT_TABLE_HEADING(terminal, "Commands, by wall time", "before", "after", "change", "",
                                "in CPU");
        if (count++ < limit)
            print_command(terminal, change);
    }
    print_remainder(terminal, count, limit);
    if (count > limit && only[BEFORE] + only[AFTER])
        terminal_put_line(terminal, STYLE_DIM, "  In all, %zu came (%s) and %zu went (%s)",
                          only[AFTER], TIME(times[AFTER]), only[BEFORE], TIME(times[BEFORE]));
}

void diff_print(const struct diff *diff, size_t limit, FILE *out)
{
    struct terminal terminal = terminal_open(out);
    terminal_put(&terminal, STYLE_DIM, "%*s%*s%*s", TIME_WIDTH, "before", TIME_WIDTH, "after",
                 TIME_WIDTH, "change");
    if (has_repeats(diff))
        terminal_put(&terminal, STYLE_DIM, "%*s  %u against %u runs", 2 * TIME_WIDTH, "noise",
                     diff->runs[BEFORE]->len, diff->runs[AFTER]->len);
    terminal_end_line(&terminal);
    for (int figure = 0; figure < FIGURE_COUNT; figure++)
        print_figure(&terminal, diff, figure);
    print_commands(&terminal, diff, limit);
    for (int table = 0; table < TABLE_COUNT; table++)
        print_changes(&terminal, diff, table, limit);
}
