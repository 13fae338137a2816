/* The recorder as the command's parent. */
#pragma once

#include "commands/recorder/recording.h"

/* What the command must inherit just as the recorder did. */
struct inheritance {
    sigset_t signal_mask;
    struct sigaction child_action;
    GArray *descriptors;
};

/* Notes it, before the recorder opens or changes anything. */
void inheritance_init(struct inheritance *inheritance);
void inheritance_deinit(struct inheritance *inheritance);

/* The command could not be started. The code is a shell's: 126 or 127. */
#define LAUNCH_ERROR (g_quark_from_static_string("setae-launch"))

bool launch_command(struct recording *recording, const struct inheritance *inheritance,
                    GError **error);

/* Lets go of the command's descriptors, so that a reader sees the end when the command closes them.
 */
void launch_close_inherited(const struct inheritance *inheritance);

/* Reaps every child that has exited. */
void launch_reap(struct recording *recording);
