#include "read/formats/firefox/columns.h"

#include <string.h>

#include "read/formats/firefox/versions.h"

static struct table open_rows(struct firefox_reader *reader, struct json source,
                              const char *const *keys)
{
    struct json schema = require(reader, source, "schema", JSON_OBJECT);
    struct table table = {.rows = json_elements(require(reader, source, "data", JSON_ARRAY))};
    require(reader, schema, keys[0], JSON_NUMBER);
    for (; keys[table.width]; table.width++)
        table.positions[table.width] = json_number(json_get(schema, keys[table.width]));
    return table;
}

static bool next_gecko_row(struct firefox_reader *reader, struct table *table)
{
    struct json cell, row = json_next(&table->rows);
    if (row.at && json_type(row) != JSON_ARRAY)
        reader_fail(reader, "a table has a row that is not an array");
    memset(table->cells, 0, sizeof table->cells);
    size_t position = 0;
    JSON_FOR_EACH(cell, row) {
        for (size_t i = 0; i < table->width; i++) {
            if (table->positions[i] == position)
                table->cells[i] = cell;
        }
        position++;
    }
    return row.at && !reader->error;
}

struct table open_table(struct firefox_reader *reader, struct json owner, const char *name,
                        const char *const *keys)
{
    struct json source = require(reader, owner, name, JSON_OBJECT);
    if (reader->is_gecko)
        return open_rows(reader, source, keys);
    struct table table = {name, .stated_length = json_number(json_get(source, "length"))};
    table.flag_column = json_elements(json_get(source, "flags"));
    for (; keys[table.width]; table.width++) {
        const char *key = table.keys[table.width] = keys[table.width];
        table.needed_flags[table.width] = presence_flag(name, key);
        if (!table.width || !json_is_absent(json_get(source, key)))
            table.columns[table.width] = json_elements(require(reader, source, key, JSON_ARRAY));
    }
    return table;
}

bool next_row(struct firefox_reader *reader, struct table *table)
{
    if (reader->is_gecko)
        return next_gecko_row(reader, table);
    if (table->flag_column.end)
        table->flags = read_whole(json_next(&table->flag_column), UINT32_MAX);
    for (size_t i = 0; i < table->width; i++) {
        if (!table->columns[i].end)
            continue;
        table->cells[i] = json_next(&table->columns[i]);
        if (!table->cells[i].at != !table->cells[0].at)
            reader_fail(reader, "%s.%s does not have as many rows as %s.%s", table->name,
                        table->keys[i], table->name, table->keys[0]);
        if (table->flag_column.end && table->needed_flags[i] & ~table->flags)
            table->cells[i] = (struct json){0};
    }
    if (table->cells[0].at)
        table->rows_read++;
    else if (!isnan(table->stated_length) && table->stated_length != table->rows_read)
        reader_fail(reader, "%s has %zu rows, but a length of %.15g", table->name, table->rows_read,
                    table->stated_length);
    return table->cells[0].at && !reader->error;
}

double next_time(struct firefox_reader *reader, struct json time, struct json delta,
                 double *nanoseconds)
{
    if (time.at)
        return read_time(reader, time, "a row's time");
    *nanoseconds += rint(read_duration(reader, delta, "a row's time") * 1e6);
    return *nanoseconds / 1e6;
}

bool peek_batch(const struct table *table, struct batch *batch, struct table *after)
{
    *after = *table;
    after->rows_read += BATCH_ROWS;
    for (size_t i = 0; i < table->width; i++) {
        if (table->columns[i].end &&
            json_next_numbers(&after->columns[i], batch->columns[i], BATCH_ROWS) < BATCH_ROWS)
            return false;
    }
    return true;
}
