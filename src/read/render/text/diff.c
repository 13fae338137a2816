/* A comparison as text and as JSON. */
#include "read/answer/diff.h"
#include "common/base/text.h"
#include "read/formats/json_writer.h"
#include "read/render/report.h"
#include "read/render/text/sections.h"

/* Less than this share of the larger side's whole time is not worth a line. */
#define SMALLEST_CHANGE 0.001

typedef char *text_maker(double amount);

static const struct {
    const char *title, *key, *unit;
} figures[FIGURE_COUNT] =
    {
        [FIGURE_WALL] = {"wall", "wall_ms"},
        [FIGURE_UNSTARVED] = {"wall, starvation apart", "unstarved_wall_ms"},
        [FIGURE_CPU] = {"CPU", "cpu_ms"},
        [FIGURE_WAITING] = {"waiting, all threads", "waiting_ms"},
        [FIGURE_STARVED] = {"starved, of that", "starved_ms"},
        [FIGURE_MEMORY] = {"peak memory of the largest process", "peak_rss_bytes"},
},
  tables[TABLE_COUNT] = {
      [TABLE_RUNNING] = {"Running, by function", "running", "ms"},
      [TABLE_WAITING] = {"Waiting, by caller", "waiting", "ms"},
      [TABLE_ALLOCATED] = {"Allocated, by function (sampled)", "allocated", "bytes"},
};

static void put_amount(struct terminal *terminal, enum style style, const char *sign, double amount,
                       text_maker *text_of)
{
    g_autofree char *size = text_of(amount), *text = g_strconcat(sign, size, NULL);
    terminal_put(terminal, style, "%*s%s", MAX(TIME_WIDTH - terminal_text_width(text), 1), "",
                 text);
}

static void put_change(struct terminal *terminal, const double values[SIDE_COUNT],
                       text_maker *text_of)
{
    double change = values[AFTER] - values[BEFORE];
    if (change == 0)
        put_amount(terminal, STYLE_PLAIN, "", 0, text_of);
    else
        put_amount(terminal, change > 0 ? STYLE_RED : STYLE_GREEN, change > 0 ? "+" : "-",
                   fabs(change), text_of);
}

static void put_comparison(struct terminal *terminal, const double values[SIDE_COUNT],
                           text_maker *text_of)
{
    put_amount(terminal, STYLE_PLAIN, "", values[BEFORE], text_of);
    put_amount(terminal, STYLE_PLAIN, "", values[AFTER], text_of);
    put_change(terminal, values, text_of);
    if (values[BEFORE] > 0)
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
    put_comparison(terminal, comparison->values,
                   figure == FIGURE_MEMORY ? text_from_bytes : text_from_milliseconds);
    if (has_repeats(diff) && comparison->values[BEFORE] > 0)
        terminal_put(terminal, STYLE_DIM, "%*.1f%%", TIME_WIDTH - 1,
                     100 * comparison->noise / comparison->values[BEFORE]);
    else if (has_repeats(diff))
        terminal_put(terminal, STYLE_DIM, "%*s", TIME_WIDTH, "");
    terminal_put(terminal, STYLE_BOLD, "  %s", figures[figure].title);
    terminal_end_line(terminal);
}

static void print_changes(struct terminal *terminal, const struct diff *diff, enum diff_table table,
                          size_t limit)
{
    const GArray *changes = diff->tables[table].rows;
    text_maker *text_of = table == TABLE_ALLOCATED ? text_from_bytes : text_from_milliseconds;
    double whole[SIDE_COUNT] = {0};
    FOR_EACH(const struct function_change, change, changes) {
        whole[BEFORE] += change->self[BEFORE];
        whole[AFTER] += change->self[AFTER];
    }
    size_t count = 0;
    FOR_EACH(const struct function_change, change, changes)
        count += fabs(change->self[AFTER] - change->self[BEFORE]) >
                 SMALLEST_CHANGE * fmax(whole[BEFORE], whole[AFTER]);
    if (count)
        PRINT_TABLE_HEADING(terminal, tables[table].title, "before", "after", "change", "",
                            "in total");
    for (size_t i = 0; i < MIN(count, limit); i++) {
        const struct function_change *change = &g_array_index(changes, struct function_change, i);
        put_comparison(terminal, change->self, text_of);
        put_change(terminal, change->total, text_of);
        terminal_put(terminal, STYLE_PLAIN, "  ");
        put_name_and_library(terminal, change->name, change->library);
        terminal_end_line(terminal);
    }
    print_remainder(terminal, count, limit);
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
    for (int table = 0; table < TABLE_COUNT; table++)
        print_changes(&terminal, diff, table, limit);
}

static void write_pair(yajl_gen json, const char *key, const double times[SIDE_COUNT])
{
    json_begin_object(json, key);
    json_put_time(json, "before", times[BEFORE]);
    json_put_time(json, "after", times[AFTER]);
    json_end_object(json);
}

static void write_changes(yajl_gen json, const struct diff *diff, enum diff_table table)
{
    g_autofree char *self = g_strconcat("self_", tables[table].unit, NULL);
    g_autofree char *total = g_strconcat("total_", tables[table].unit, NULL);
    json_begin_array(json, tables[table].key);
    FOR_EACH(const struct function_change, change, diff->tables[table].rows) {
        json_begin_object(json, NULL);
        json_put_string(json, "name", change->name);
        json_put_string(json, "library", change->library);
        write_pair(json, self, change->self);
        write_pair(json, total, change->total);
        json_end_object(json);
    }
    json_end_array(json);
}

void diff_write_json(const struct diff *diff, struct output *output)
{
    g_auto(yajl_gen) json = json_writer_create_indented(output);
    json_begin_object(json, NULL);
    json_put_number(json, "schema", REPORT_SCHEMA_VERSION);
    write_pair(json, "runs", (double[]){diff->runs[BEFORE]->len, diff->runs[AFTER]->len});
    for (int figure = 0; figure < FIGURE_COUNT; figure++)
        write_pair(json, figures[figure].key, diff->figures[figure].values);
    json_begin_object(json, "noise");
    for (int figure = 0; figure < FIGURE_COUNT; figure++)
        json_put_time(json, figures[figure].key, diff->figures[figure].noise);
    json_end_object(json);
    json_put_string(json, "breakage", diff->breakage);
    json_begin_array(json, "warnings");
    for (size_t i = 0; i < diff->warnings->len; i++)
        json_put_string(json, NULL, diff->warnings->pdata[i]);
    json_end_array(json);
    for (int table = 0; table < TABLE_COUNT; table++)
        write_changes(json, diff, table);
    json_end_object(json);
}
