/* Numbers as text where printf is not safe: in signal handlers and in the children of fork. */
#pragma once

#include <stdint.h>

/* Both return the new end, and leave a NUL there. */
static inline char *put_text(char *at, const char *text)
{
    while ((*at = *text++))
        at++;
    return at;
}

static inline char *put_number(char *at, uint64_t number, unsigned base)
{
    char *end = at + 1;
    for (uint64_t rest = number / base; rest; rest /= base)
        end++;
    *end = '\0';
    for (char *digit = end; digit > at; number /= base)
        *--digit = "0123456789abcdef"[number % base];
    return end;
}

/* Reads digits in lower case, and skips the one character that follows them. */
static inline uint64_t take_number(const char **text, unsigned base)
{
    uint64_t number = 0;
    while (**text) {
        char letter = *(*text)++;
        unsigned digit = letter >= 'a' ? letter - 'a' + 10 : letter - '0';
        if (digit >= base)
            break;
        number = number * base + digit;
    }
    return number;
}
