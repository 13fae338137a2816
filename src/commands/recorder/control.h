/* Obeys `setae ctl` and the library. */
#pragma once

#include "commands/recorder/recording.h"

/* Answers the requests that wait. */
void control_serve(struct recording *recording);
