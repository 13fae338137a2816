#include "read/formats/json_writer.h"
#include "read/render/report.h"

static const char *const figure_keys[FIGURE_COUNT] = {
    [FIGURE_WALL] = "wall_ms",       [FIGURE_UNSTARVED] = "unstarved_wall_ms",
    [FIGURE_CPU] = "cpu_ms",         [FIGURE_WAITING] = "waiting_ms",
    [FIGURE_STARVED] = "starved_ms", [FIGURE_MEMORY] = "peak_rss_bytes",
};

static const struct {
    const char *key, *self, *total;
} tables[TABLE_COUNT] = {
    [TABLE_RUNNING] = {"running", "self_ms", "total_ms"},
    [TABLE_WAITING] = {"waiting", "self_ms", "total_ms"},
    [TABLE_ALLOCATED] = {"allocated", "self_bytes", "total_bytes"},
};

static void write_pair(yajl_gen json, const char *key, const double times[SIDE_COUNT])
{
    json_begin_object(json, key);
    json_put_time(json, "before", times[BEFORE]);
    json_put_time(json, "after", times[AFTER]);
    json_end_object(json);
}

void diff_write_json(const struct diff *diff, struct output *output)
{
    g_auto(yajl_gen) json = json_writer_create_indented(output);
    json_begin_object(json, NULL);
    json_put_number(json, "schema", REPORT_SCHEMA_VERSION);
    write_pair(json, "runs", (double[]){diff->runs[BEFORE]->len, diff->runs[AFTER]->len});
    for (int figure = 0; figure < FIGURE_COUNT; figure++)
        write_pair(json, figure_keys[figure], diff->figures[figure].values);
    OBJECT("noise") {
        for (int figure = 0; figure < FIGURE_COUNT; figure++)
            json_put_time(json, figure_keys[figure], diff->figures[figure].noise);
    }
    json_put_string(json, "breakage", diff->breakage);
    ARRAY("warnings") {
        for (size_t i = 0; i < diff->warnings->len; i++)
            json_put_string(json, NULL, diff->warnings->pdata[i]);
    }
    TABLE("commands", struct command_change, change, diff->commands) {
        g_autofree char *name = command_change_name(change);
        json_put_string(json, "name", name);
        write_pair(json, "count", change->count);
        write_pair(json, "ms", change->time);
        write_pair(json, "cpu_ms", change->cpu);
    }
    for (int table = 0; table < TABLE_COUNT; table++) {
        TABLE(tables[table].key, struct function_change, change, diff->tables[table].rows) {
            json_put_string(json, "name", change->name);
            json_put_string(json, "library", change->library);
            write_pair(json, tables[table].self, change->self);
            write_pair(json, tables[table].total, change->total);
        }
    }
    json_end_object(json);
}
