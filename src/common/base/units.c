#include "common/base/units.h"

#include <math.h>
#include <string.h>

#include "common/base/error.h"

struct unit {
    const char *spellings; /* lower case, each between spaces */
    double scale;
};

static const struct unit time_units[] = {
    {" ns ", 1},
    {" us µs μs usec ", 1e3},
    {" ms msec msecs millisecond milliseconds ", 1e6},
    {" s sec secs second seconds ", 1e9},
    {" m min mins minute minutes ", 60e9},
    {" h hr hour hours ", 3600e9},
    {" d day days ", 86400e9},
    {NULL},
};

static const struct unit size_units[] = {
    {" b byte bytes ", 1},  {" k kb kib ", 0x1p10}, {" m mb mib ", 0x1p20},
    {" g gb gib ", 0x1p30}, {" t tb tib ", 0x1p40}, {NULL},
};

static const struct unit rate_units[] = {{" hz ", 1}, {" k khz ", 1e3}, {NULL}};

#define LARGEST_VALUE 0x1p62

/* Reads one number and its unit, if any, and moves *cursor past them. */
static bool read_term(const char **cursor, const struct unit *units, double bare, double *value)
{
    const char *at = *cursor + strspn(*cursor, " \t");
    size_t digits = strspn(at, "0123456789.");
    g_autofree char *numeral = g_strndup(at, digits);
    char *end;
    double number = g_ascii_strtod(numeral, &end);
    if (digits == 0 || *end)
        return false;

    at += digits;
    at += strspn(at, " \t");
    size_t letters = strcspn(at, "0123456789. \t\r\n");
    *cursor = at + letters + strspn(at + letters, " \t\r\n");
    if (letters == 0) {
        *value = number * bare;
        return bare > 0 && !**cursor;
    }

    g_autofree char *word = g_ascii_strdown(at, letters);
    g_autofree char *spelling = g_strdup_printf(" %s ", word);
    for (; units->spellings; units++) {
        if (strstr(units->spellings, spelling)) {
            *value = number * units->scale;
            return true;
        }
    }
    return false;
}

static bool read_single_term(const char *text, const struct unit *units, double *value)
{
    return read_term(&text, units, 1, value) && !*text && *value < LARGEST_VALUE;
}

bool parse_time(const char *text, uint64_t bare_unit, uint64_t *nanoseconds, GError **error)
{
    const char *cursor = text;
    double total = 0;
    do {
        double term;
        if (!read_term(&cursor, time_units, cursor == text ? bare_unit : 0, &term))
            return fail(error, "'%s' is not a time (try 500ms, 1.5s or 2m)", text);
        total += term;
    } while (*cursor);
    if (total >= LARGEST_VALUE)
        return fail(error, "'%s' is too long a time", text);
    *nanoseconds = round(total);
    return true;
}

bool parse_size(const char *text, uint64_t *bytes, GError **error)
{
    double value;
    if (!read_single_term(text, size_units, &value))
        return fail(error, "'%s' is not a size (try 64M or 1GiB)", text);
    *bytes = value;
    return true;
}

bool parse_rate(const char *text, double *hertz, GError **error)
{
    if (!read_single_term(text, rate_units, hertz))
        return fail(error, "'%s' is not a rate (try 1000 or 2kHz)", text);
    return true;
}

int choice_of(const char *text, const char *const *names)
{
    g_autofree char *word = g_strstrip(g_strdup(text));
    for (int i = 0; names[i]; i++) {
        if (g_ascii_strcasecmp(word, names[i]) == 0)
            return i;
    }
    return -1;
}
