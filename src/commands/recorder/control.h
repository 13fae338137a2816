/* Obeys `setae ctl` and the library. */
#pragma once

#include "commands/recorder/recording.h"

/* The context is the recording. */
void control_handle(void *context, const struct control_request *request);
