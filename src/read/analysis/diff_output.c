/* A comparison as text and as JSON. */
#include "common/base/text.h"
#include "read/analysis/diff.h"
#include "read/analysis/report.h"
#include "read/analysis/sections.h"
#include "read/formats/json_writer.h"

/* Less than this share of the larger side's whole time is not worth a line. */
#define SMALLEST_CHANGE 0.001

static void put_change(struct terminal *terminal, const double times[SIDE_COUNT])
{
    double change = times[AFTER] - times[BEFORE];
    enum style style = change > 0 ? STYLE_RED : change < 0 ? STYLE_GREEN : STYLE_PLAIN;
    g_autofree char *size = text_from_milliseconds(fabs(change));
    terminal_put(terminal, style, "%*s%s%s", MAX(TIME_WIDTH - 1 - terminal_text_width(size), 0), "",
                 change > 0   ? "+"
                 : change < 0 ? "-"
                              : " ",
                 size);
}

static void put_comparison(struct terminal *terminal, const double times[SIDE_COUNT])
{
    PUT_TIMES(terminal, times[BEFORE], times[AFTER]);
    put_change(terminal, times);
    if (times[BEFORE] > 0)
        terminal_put(terminal, STYLE_PLAIN, "%+*.1f%%", TIME_WIDTH - 1,
                     100 * (times[AFTER] / times[BEFORE] - 1));
    else
        terminal_put(terminal, STYLE_PLAIN, "%*s", TIME_WIDTH, times[AFTER] > 0 ? "new" : "");
}

static void print_whole(struct terminal *terminal, const char *what, const double times[SIDE_COUNT])
{
    put_comparison(terminal, times);
    terminal_put(terminal, STYLE_BOLD, "  %s", what);
    terminal_end_line(terminal);
}

static void print_changes(struct terminal *terminal, const char *title, const GArray *changes,
                          const double whole[SIDE_COUNT], size_t limit)
{
    size_t count = 0;
    FOR_EACH(const struct function_change, change, changes)
        count += fabs(change->self[AFTER] - change->self[BEFORE]) >
                 SMALLEST_CHANGE * fmax(whole[BEFORE], whole[AFTER]);
    if (count)
        PRINT_TABLE_HEADING(terminal, title, "before", "after", "change", "", "in total");
    for (size_t i = 0; i < MIN(count, limit); i++) {
        const struct function_change *change = &g_array_index(changes, struct function_change, i);
        put_comparison(terminal, change->self);
        put_change(terminal, change->total);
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
    terminal_end_line(&terminal);
    print_whole(&terminal, "wall", diff->wall);
    print_whole(&terminal, "CPU", diff->cpu);
    print_whole(&terminal, "waiting, all threads", diff->waiting);
    print_changes(&terminal, "Running, by function", diff->running, diff->cpu, limit);
    print_changes(&terminal, "Waiting, by caller", diff->waits, diff->waiting, limit);
}

static void write_pair(yajl_gen json, const char *key, const double times[SIDE_COUNT])
{
    json_begin_object(json, key);
    json_put_time(json, "before", times[BEFORE]);
    json_put_time(json, "after", times[AFTER]);
    json_end_object(json);
}

static void write_changes(yajl_gen json, const char *key, const GArray *changes)
{
    json_begin_array(json, key);
    FOR_EACH(const struct function_change, change, changes) {
        json_begin_object(json, NULL);
        json_put_string(json, "name", change->name);
        json_put_string(json, "library", change->library);
        write_pair(json, "self_ms", change->self);
        write_pair(json, "total_ms", change->total);
        json_end_object(json);
    }
    json_end_array(json);
}

void diff_write_json(const struct diff *diff, struct output *output)
{
    g_auto(yajl_gen) json = json_writer_create_indented(output);
    json_begin_object(json, NULL);
    json_put_number(json, "schema", REPORT_SCHEMA_VERSION);
    write_pair(json, "wall_ms", diff->wall);
    write_pair(json, "cpu_ms", diff->cpu);
    write_pair(json, "waiting_ms", diff->waiting);
    write_changes(json, "running", diff->running);
    write_changes(json, "waiting", diff->waits);
    json_end_object(json);
}
