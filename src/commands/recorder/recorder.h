/* One recording: the loop that joins the stages, from launch or attach to the saved file. */
#pragma once

#include "commands/recorder/options.h"

/*
 * Records until the end, and saves. Returns the wait status to end with: the command's, 0 if there
 * was none, or that of a failure, which has been told.
 */
int recorder_run(const struct recorder_options *options);

/* The same for BREAKDOWN_COMMAND, given its arguments. */
int recorder_see_command_out(char **arguments);
