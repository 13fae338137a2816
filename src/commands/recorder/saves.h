/*
 * The saves: on request, at the end of each segment, when a trigger fires, and at the end. A child
 * does each, from its own copy of the history, so that the recording has no gap, and a save that
 * runs out of memory takes nothing else with it. One saves at a time, which bounds the memory and
 * keeps an earlier save from replacing a later one.
 */
#pragma once

#include "commands/recorder/recording.h"

#define STOPPED_TEXT "the recording is stopped, and holds nothing"

/* Answers the request, now or when the file is written. */
void saves_request(struct recording *recording, const struct control_request *request);

/* Starts the next that is due, unless one is under way. Once the recording is over, none is. */
void saves_advance(struct recording *recording);

/* Waits for the child that is saving. */
void saves_reap(struct recording *recording);

/* Starts the final save, when no other is under way. It uses up the pipeline. */
void saves_start_final(struct recording *recording);
