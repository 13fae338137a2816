#include "read/formats/firefox/versions.h"

unsigned presence_flag(const char *table, const char *column)
{
    static const struct {
        const char *table, *column;
        unsigned flag;
    } flags[] = {
        {"frameTable", "address", 2},  {"frameTable", "lib", 2},
        {"frameTable", "category", 4}, {"frameTable", "nativeSymbol", 8},
        {"frameTable", "line", 16},    {"funcTable", "resource", 4},
        {"funcTable", "source", 8},    {"funcTable", "lineNumber", 16},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(flags); i++) {
        if (g_str_equal(flags[i].table, table) && g_str_equal(flags[i].column, column))
            return flags[i].flag;
    }
    return 0;
}
