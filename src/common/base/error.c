#include "common/base/error.h"

#include <errno.h>
#include <stdio.h>

#include "common/base/text.h"

bool fail(GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_propagate_error(error, g_error_new_valist(SETAE_ERROR, EINVAL, format, arguments));
    va_end(arguments);
    return false;
}

bool fail_errno(GError **error, int code, const char *format, ...)
{
    g_autofree char *operation = FORMATTED(format);
    g_set_error(error, SETAE_ERROR, code, "%s: %s", operation, g_strerror(code));
    return false;
}

void say(const char *format, ...)
{
    g_autofree char *message = FORMATTED(format);
    g_autofree char *line = text_for_terminal(message);
    fprintf(stderr, "setae: %s\n", line);
}

int error_number(const GError *error)
{
    return error->domain == SETAE_ERROR && error->code ? error->code : EIO;
}
