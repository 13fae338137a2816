/* The command line that starts a recorder for this process. */
#pragma once

#include "setae.h"

#define RECORDER_MAX_ARGUMENTS 12

struct recorder_command {
    char *arguments[RECORDER_MAX_ARGUMENTS];
    unsigned count;
    bool is_incomplete;
    char **environment;
};

/* 0, -ENOENT if there is no setae program, or -ENOMEM. To be deinitialised in any case. */
int recorder_command_init(struct recorder_command *command, const struct setae_options *options);
void recorder_command_deinit(struct recorder_command *command);
