#include "read/history_decoder/thread_filter.h"

#include <stdlib.h>
#include <string.h>

GStrv thread_filter_parse(const char *patterns)
{
    g_autofree char *folded = g_utf8_casefold(patterns ? patterns : "", -1);
    g_auto(GStrv) words = g_strsplit(folded, ",", -1);
    g_autoptr(GStrvBuilder) filter = g_strv_builder_new();
    for (char **word = words; *word; word++) {
        if (*g_strstrip(*word))
            g_strv_builder_add(filter, *word);
    }
    return g_strv_builder_end(filter);
}

static bool matches(const char *pattern, const char *name, int32_t pid)
{
    if (g_str_has_prefix(pattern, "pid:"))
        return strtol(pattern + strlen("pid:"), NULL, 10) == pid;
    return strpbrk(pattern, "*?") ? g_pattern_match_simple(pattern, name) : !!strstr(name, pattern);
}

bool thread_filter_keeps(GStrv filter, const char *name, int32_t pid)
{
    if (!*filter)
        return true;
    g_autofree char *folded = g_utf8_casefold(name, -1);
    for (char **pattern = filter; *pattern; pattern++) {
        if (matches(*pattern, folded, pid))
            return true;
    }
    return false;
}
