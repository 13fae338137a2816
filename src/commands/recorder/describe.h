/* What is said of a recording: to the user as it starts, and in its file. */
#pragma once

#include "commands/recorder/recording.h"

/* Prints the one line that names the engine, unless the recording is quiet. */
void recording_announce_engine(const struct recording *recording);

/* As read/history_decoder/description.h has it. */
GKeyFile *describe_recording(const struct recording *recording);

/* In a saver: adds what is known only now. The final one also says which frames are missing. */
void describe_save(struct recording *recording);
