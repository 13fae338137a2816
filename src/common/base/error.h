/*
 * This folder holds what any other may need: errors, units, text and the clock.
 * Errors are GErrors whose message is one line naming the operation, the object and the cause.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* The code of an error in this domain is an errno value. */
#define SETAE_ERROR (g_quark_from_static_string("setae"))

/* Both set *error and return false, so that a caller can write `return fail(...)`. */
bool fail(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Appends ": " and the text of `code`. */
bool fail_errno(GError **error, int code, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* The errno value that comes nearest. */
int error_number(const GError *error);

/* Prints "setae: MESSAGE" on stderr as one line, with no control characters. */
void say(const char *format, ...) G_GNUC_PRINTF(1, 2);
