/* Names, lines and inlined calls from Go's own table, for programs built without DWARF. */
#include "code/binary/go_table.h"
#include "code/symbols/sources.h"

#define NESTING_LIMIT 256

static void add_positions(struct query *query, const struct go_table *table,
                          const struct go_function *function, size_t index)
{
    struct source_position positions[NESTING_LIMIT], *position = positions;
    struct go_inlined_call call;
    for (uint64_t address = query->addresses[index];; address = call.site, position++) {
        *position = (struct source_position){0};
        position->file =
            query_keep(query, go_table_line(table, function, address, &position->line));
        if (position == positions + NESTING_LIMIT - 1 ||
            !go_table_inlined_call(table, function, address, &call))
            break;
        position->function = query_keep(query, call.name);
        position->function_file = position->file;
        position->function_line = call.first_line;
    }
    position->function_file = query_keep(
        query, go_table_line(table, function, function->range.start, &position->function_line));
    for (size_t i = position - positions + 1; i-- > 0;)
        answer_add_position(&query->answers[index], positions[i]);
}

void name_from_go_table(struct query *query, const struct elf_file *file)
{
    struct go_table table;
    go_table_init(&table, file);
    go_table_load_inlining(&table, file);
    for (size_t i = 0; i < query->count; i++) {
        struct answer *answer = &query->answers[i];
        struct go_function function;
        if (answer->positions || !go_table_find(&table, query->addresses[i], &function))
            continue;
        if (!answer->name) {
            answer->name = query_keep(query, function.name);
            answer->function = function.range;
        }
        add_positions(query, &table, &function, i);
    }
}
