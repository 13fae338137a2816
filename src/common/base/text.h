/* Text for people. Every string that is returned is newly allocated. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* Valid UTF-8 in which control and direction characters are spelled out, as in "\x1b". */
char *text_for_terminal(const char *bytes);

/* "850 µs", "12.3 ms", "1.92 s". */
char *text_from_milliseconds(double milliseconds);

/* "850 B", "12.3 KiB", "1.92 GiB". */
char *text_from_bytes(double bytes);

/* The word as a shell would need it typed. */
char *text_for_shell(const char *word);
void text_append_for_shell(GString *line, const char *word);

/*
 * The words of a line that was made so, and then NULL; they lie in `line`. A build has millions,
 * and g_shell_parse_argv() would allocate each twice.
 */
GPtrArray *text_split_in_place(char *line);

/* In a function whose last named parameter is `format`: its arguments, formatted. */
#define FORMATTED(format)                                   \
    ({                                                      \
        va_list arguments_;                                 \
        va_start(arguments_, format);                       \
        char *text_ = g_strdup_vprintf(format, arguments_); \
        va_end(arguments_);                                 \
        text_;                                              \
    })
