/* Times, sizes and rates as people type them. An error quotes the text and gives an example. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* "500ms", "1.5 s", "2m", "1h", "1m30s"; a bare number counts in `bare_unit` nanoseconds. */
bool parse_time(const char *text, uint64_t bare_unit, uint64_t *nanoseconds, GError **error);

/* "64M", "64MiB", "1gb", "4096". Every prefix is a power of 1024. */
bool parse_size(const char *text, uint64_t *bytes, GError **error);

/* "1000", "99Hz", "2k", "1.5kHz". */
bool parse_rate(const char *text, double *hertz, GError **error);

/* The place of `text` among `names`, which end in NULL, whatever its case and blanks; or -1. */
int choice_of(const char *text, const char *const *names);
#define CHOICE_OF(text, ...) choice_of(text, (const char *const[]){__VA_ARGS__, NULL})
