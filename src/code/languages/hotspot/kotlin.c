#include "code/languages/hotspot/kotlin.h"

#include <stdio.h>
#include <string.h>

#define TAG_OF_TEXT 1

/* So many lines of the file, each of which became `width` lines of the class. */
struct line_range {
    uint32_t source, file, count, first, width;
};

/* "SOURCE#FILE,COUNT:FIRST,WIDTH", where the count and the width may be left out. */
static bool parse_range(const char *text, struct line_range *range)
{
    *range = (struct line_range){.count = 1, .width = 1};
    const char *target = strchr(text, ':');
    return target && sscanf(text, "%u#%u,%u", &range->source, &range->file, &range->count) >= 2 &&
           sscanf(target, ":%u,%u", &range->first, &range->width) >= 1 && range->width;
}

/* The table's first range is the file's own. Its second part lists the calls. */
static void parse_table(const char *table, GArray *lines)
{
    g_auto(GStrv) rows = g_strsplit(table, "\n", -1);
    bool lists_calls = false;
    struct line_range range;
    /* A long table is cut short, so a row counts only if another follows. */
    for (char **row = rows; row[0] && row[1]; row++) {
        lists_calls |= g_str_equal(*row, "*S KotlinDebug");
        if (parse_range(*row, &range) && range.file == 1 &&
            (lists_calls || (range.source == 1 && range.first == 1)))
            g_array_append_val(lines, range);
    }
}

GArray *kotlin_read_lines(struct vm *vm, uint64_t pool)
{
    GArray *lines = g_array_new(false, true, sizeof(struct line_range));
    uint64_t tags = vm_get(vm, pool, VM_POOL_TAGS) + VM_ARRAY_ITEMS;
    for (uint16_t i = vm_get(vm, pool, VM_POOL_LENGTH); i-- > 1;) {
        if (vm_read(vm, tags + i, 1) != TAG_OF_TEXT)
            continue;
        uint64_t symbol = vm_pool_symbol(vm, pool, i);
        bool is_table = vm_symbol_starts_with(vm, symbol, "SMAP\n");
        /* A range that holds no line, for a table of which there may be no copy. */
        if (is_table || vm_symbol_is(vm, symbol, "SourceDebugExtension"))
            g_array_set_size(lines, 1);
        if (is_table) {
            g_autofree char *table = vm_symbol(vm, symbol);
            parse_table(table, lines);
            break;
        }
    }
    return lines;
}

uint32_t kotlin_true_line(const GArray *lines, uint32_t line)
{
    for (unsigned i = 0; i < lines->len; i++) {
        const struct line_range *range = &g_array_index(lines, struct line_range, i);
        if (line - range->first < (uint64_t)range->count * range->width)
            return range->source + (line - range->first) / range->width;
    }
    return lines->len ? 0 : line;
}
