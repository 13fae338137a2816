#include "read/formats/firefox/columns.h"

#include "read/formats/firefox/versions.h"

struct table open_table(struct firefox_reader *reader, struct json owner, const char *name,
                        const char *const *keys)
{
    struct json source = require(reader, owner, name, JSON_OBJECT);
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
