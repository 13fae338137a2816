/*
 * When the recorder runs out of memory or crashes, the command must not lose its parent. So the
 * recorder replaces itself with a new image of Setae, which has all its memory back and the same
 * pid and children, and which does nothing but see the command to its end.
 */
#pragma once

#include "commands/recorder/recording.h"

/* The exit code of a forked child that runs out of memory. */
#define EXIT_OUT_OF_MEMORY 12

/* From now on, and until it is called with NULL. */
void breakdown_prepare(const struct recording *recording);
/* Not only failed allocations. This changes what a command would inherit. */
void breakdown_catch_crashes(void);

/*
 * The signals of a crash cannot stay blocked. One that another process has sent comes again as
 * this one, with its own number for a value.
 */
#define SIGNAL_SENT_AGAIN SIGRTMAX

/* In the new image: restores what is left of the recording, and says what has happened. */
bool breakdown_recover(struct recording *recording, char **arguments);

/* "the journal X holds the recording so far", or that there is none. Newly allocated. */
char *breakdown_remains_text(const char *journal);
