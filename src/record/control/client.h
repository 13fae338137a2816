/* The asking end of the control socket, for `setae ctl`. */
#pragma once

#include <glib.h>

#include "common/wire/messages.h"

/*
 * Sends the request to the recorder that is `pid` or that records it, and waits. Returns its
 * answer, or NULL with its refusal. `path` is absolute, or NULL.
 */
char *recorder_ask(int32_t pid, enum wire_command command, const char *path, GError **error);
