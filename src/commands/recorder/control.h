/* Obeys `setae ctl` and the library. */
#pragma once

#include "commands/recorder/recording.h"

/* Answers the requests that wait, and starts the next save if it is due. */
void control_serve(struct recording *recording);

/* Waits until every save that has been asked for is done. */
void control_finish_saves(struct recording *recording);
