/* What is said of a recording: to the user as it starts, and in its file. */
#pragma once

#include "commands/recorder/recording.h"

/* Prints the one line that names the engine, unless the recording is quiet. */
void recording_announce_engine(const struct recording *recording);

/* As read/history_decoder/description.h has it. */
GKeyFile *describe_recording(const struct recording *recording);

/* Adds what can be known only at the end. */
void describe_real_rate(struct recording *recording);
/* The event that --save-on has noticed, if any. */
void describe_cause(struct recording *recording);

/* Adds which script frames are missing and why, and prints that too if asked. */
void describe_missing_scripts(struct recording *recording, bool prints);
