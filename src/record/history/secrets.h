/* Masks the evident secrets in a command line: passwords, tokens and keys. */
#pragma once

#include <glib.h>

#define SECRET_MASK "[hidden]"

/* Each argument is followed by NUL, here and in the result. */
GString *secrets_mask(const char *arguments, size_t size);
