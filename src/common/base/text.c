#include "common/base/text.h"

#include <glib.h>
#include <math.h>
#include <stdbool.h>
#include <string.h>

static bool steers_terminal(gunichar character)
{
    bool changes_direction = (character >= 0x202a && character <= 0x202e) ||
                             (character >= 0x2066 && character <= 0x2069);
    return g_unichar_iscntrl(character) || changes_direction;
}

char *text_for_terminal(const char *bytes)
{
    g_autofree char *valid = g_utf8_make_valid(bytes, -1);
    GString *text = g_string_new(NULL);
    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        if (!steers_terminal(character))
            g_string_append_unichar(text, character);
        else if (character <= 0xff)
            g_string_append_printf(text, "\\x%02x", character);
        else
            g_string_append_printf(text, "\\u%04x", character);
    }
    return g_string_free(text, false);
}

char *text_from_milliseconds(double milliseconds)
{
    double size = fabs(milliseconds);
    if (size == 0)
        return g_strdup("0 ms");
    if (size < 0.9995)
        return g_strdup_printf("%.0f µs", milliseconds * 1000);
    if (size < 99.95)
        return g_strdup_printf("%.1f ms", milliseconds);
    if (size < 999.5)
        return g_strdup_printf("%.0f ms", milliseconds);
    return g_strdup_printf(size < 99995 ? "%.2f s" : "%.0f s", milliseconds / 1000);
}

void text_append_for_shell(GString *line, const char *word)
{
    const char *end = word;
    while (g_ascii_isalnum(*end) || (*end && strchr("/._-+,:@%=", *end)))
        end++;
    g_autofree char *quoted = end == word || *end ? g_shell_quote(word) : NULL;
    g_string_append(line, quoted ?: word);
}

char *text_for_shell(const char *word)
{
    GString *line = g_string_new(NULL);
    text_append_for_shell(line, word);
    return g_string_free(line, false);
}

GPtrArray *text_split_in_place(char *line)
{
    GPtrArray *words = g_ptr_array_sized_new(64);
    for (char *from = line, *to = line; *(from += strspn(from, " "));) {
        g_ptr_array_add(words, to);
        bool is_quoted = false;
        for (; *from && (is_quoted || *from != ' '); from++) {
            if (*from == '\'')
                is_quoted = !is_quoted;
            else
                *to++ = *(from += !is_quoted && *from == '\\' && from[1]);
        }
        from += *from != '\0';
        *to++ = '\0';
    }
    g_ptr_array_add(words, NULL);
    return words;
}

char *text_from_bytes(double bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB"};
    size_t unit = 0;
    for (; ABS(bytes) >= 999.5 && unit + 1 < G_N_ELEMENTS(units); unit++)
        bytes /= 1024;
    int decimals = !unit || ABS(bytes) >= 99.95 ? 0 : ABS(bytes) >= 9.995 ? 1 : 2;
    return g_strdup_printf("%.*f %s", decimals, bytes, units[unit]);
}
