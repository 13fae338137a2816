/*
 * The saves during a recording: on request, at the end of each segment, and when a trigger fires.
 * A child does each, from its own copy of the history, so that the recording has no gap. One saves
 * at a time, which bounds the memory and keeps an earlier save from replacing a later one.
 */
#pragma once

#include "commands/recorder/recording.h"

#define STOPPED_TEXT "the recording is stopped, and holds nothing"

/* Answers the request, now or when the file is written. */
void saves_request(struct recording *recording, const struct control_request *request);

/* Starts the next that is due, unless one is under way. */
void saves_advance(struct recording *recording);

/* Waits for the child that is saving. */
void saves_reap(struct recording *recording);

/* Waits for those that were requested. */
void saves_finish(struct recording *recording);

/* Numbers the next save under the recording's own name, and notes what it is. */
void saves_begin_own(struct recording *recording);
